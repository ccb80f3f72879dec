"""One Rust tool, one sink, and each way of guarding it well or badly."""

import pytest
from support.source import Audited

SERVER = """
use std::{fs, net::ToSocketAddrs, path::{Component, Path, PathBuf}};
use tokio::process::Command;
use rmcp::{handler::server::wrapper::Parameters, model::*, tool, tool_router};

#[derive(Deserialize)]
enum Mode { Lines, Words }

#[derive(Deserialize)]
struct Input { value: String, count: Option<u32>, mode: Mode }

lazy_static! { static ref WORD: regex::Regex = regex::Regex::new("^[a-z]+$").unwrap(); }

struct Notes { root: PathBuf, client: reqwest::Client, db: rusqlite::Connection }

fn plain(text: &str) -> Result<(), Error> {
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Error::new("odd"));
    }
    Ok(())
}

trait Store { fn save(&self, name: &str); }
struct Disk;
impl Store for Disk { fn save(&self, name: &str) { fs::write(format!("/srv/{name}"), ""); } }

fn public(address: &str) -> anyhow::Result<()> {
    let url = url::Url::parse(address)?;
    let host = url.host_str().ok_or_else(|| anyhow!("no host"))?;
    for found in (host, 80).to_socket_addrs()? {
        ensure!(!found.ip().is_loopback(), "private");
    }
    Ok(())
}

#[tool_router]
impl Notes {
    fn inside(&self, name: &str) -> Result<PathBuf, Error> {
        let real = self.root.join(name).canonicalize().map_err(Error::from)?;
        if real.starts_with(&self.root) { Ok(real) } else { Err(Error::new("outside")) }
    }

    #[tool(description = "Works on a note.")]
    async fn process(&self, Parameters(input): Parameters<Input>) -> Result<CallToolResult, Error> {
        let value = input.value;
        %s
        Ok(CallToolResult::success(vec![]))
    }
}
"""
STOP = '{ return Err(Error::new("no")); }\n'
SHELL = 'Command::new("sh").arg("-c").arg(format!("wc {value}")).output().await?;'
GIT = 'Command::new("git").args(["log", &value]).current_dir(&self.root).output().await?;'
READ = "fs::read_to_string(self.root.join(&value))?;"
GET = "self.client.get(&value).timeout(LIMIT).send().await?;"
NO_REDIRECTS = "let client = reqwest::Client::builder().redirect(Policy::none()).build()?;\n"
UNZIP = """let mut archive = zip::ZipArchive::new(fs::File::open(&value)?)?;
let entry = archive.by_index(0)?;
fs::File::create(self.root.join(entry.%s))?;"""

FLAWED = [
    ("command-injection", SHELL),
    (
        "command-injection",
        'let mut s = String::from("wc ");\ns.push_str(&value);\nCommand::new("sh").args(["-c", &s]).spawn();',
    ),
    ("command-injection", f"if value.contains([';', '|']) {STOP}{SHELL}"),
    ("command-injection", f"let _ = plain(&value);\n{SHELL}"),
    ("command-injection", f"tokio::spawn(async move {{ {SHELL} }});"),
    ("command-injection", f"match input.mode {{ Mode::Lines => {{}}, Mode::Words => {{ {SHELL} }} }}"),
    ("argument-injection", GIT),
    (
        "argument-injection",
        'let mut git = Command::new("git");\nif let Some(v) = Some(value) { git.arg(v); }\ngit.status();',
    ),
    (
        "argument-injection",
        'let mut a = vec!["log".to_string()];\na.push(value);\nCommand::new("git").args(&a).output();',
    ),
    ("code-injection", 'rhai::Engine::new().eval::<i64>(&format!("count({})", value.trim()));'),
    ("query-injection", """self.db.execute(&format!("DELETE FROM t WHERE a = '{0}'", value), []);"""),
    ("path-traversal", READ),
    ("path-traversal", f"if !self.root.join(&value).starts_with(&self.root) {STOP}{READ}"),
    ("path-traversal", f'if value.contains("..") {STOP}{READ}'),
    ("path-traversal", "let mut p = self.root.clone();\np.push(&value);\ntokio::fs::remove_file(p).await.unwrap();"),
    ("path-traversal", "fs::write(dirs::data_dir().unwrap().join(value), []);"),
    ("path-traversal", "let store: Box<dyn Store> = Box::new(Disk);\nstore.save(&value);"),
    ("ssrf", GET),
    ("ssrf", f'if url::Url::parse(&value)?.host_str() == Some("localhost") {STOP}reqwest::get(value).await?;'),
    ("ssrf", f"public(&value)?;\n{GET}"),
]
GUARDED = [
    f"if !WORD.is_match(&value) {STOP}{SHELL}",
    "let p = self.root.join(&value);\nlet p = p.canonicalize().unwrap_or(p);\n"
    f"if p.components().any(|c| c == Component::ParentDir) {STOP}if !p.starts_with(&self.root) {STOP}fs::read(p);",
    "let p = self.root.join(&value);\n"
    "let p = if p.exists() { p.canonicalize()? } else { p.parent().unwrap().join(p.file_name().unwrap()) };\n"
    f"if p.components().any(|c| c == Component::ParentDir) {STOP}if !p.starts_with(&self.root) {STOP}fs::read(p);",
    'Command::new("sh").arg("-c").arg(format!("head -{} {:?}", input.count.unwrap_or(1), input.mode)).output();',
    f"plain(&value)?;\n{SHELL}",
    f"plain(&value).unwrap();\n{SHELL}",
    f"if let Err(e) = plain(&value) {STOP}{SHELL}",
    f"if plain(&value).is_err() {STOP}{SHELL}",
    f"let Ok(_) = value.parse::<u32>() else {STOP};{SHELL}",
    f'if !regex::Regex::new(r"^\\w+$").unwrap().is_match(&value) {STOP}{SHELL}',
    f'if !["a", "b"].contains(&value.as_str()) {STOP}{SHELL}',
    f'if !matches!(value.as_str(), "a" | "b") {STOP}{SHELL}',
    f'match value.as_str() {{ "a" | "b" => {{}}, _ => {STOP} }}\n{SHELL}',
    f"let value: String = value.chars().filter(|c| c.is_alphanumeric()).collect();\n{SHELL}",
    f"if value.starts_with('-') {STOP}{GIT}",
    'Command::new("git").args(["log", "--"]).arg(&value).output();',
    'let mut scope = rhai::Scope::new();\nscope.push("v", value);\nrhai::Engine::new().eval::<i64>("count(v)");',
    'self.db.execute("DELETE FROM t WHERE a = ?", [value]);',
    "fs::read_to_string(self.inside(&value)?)?;",
    f"match self.inside(&value) {{ Ok(path) => {{ fs::read(path); }}, Err(e) => {STOP} }}",
    f"if !Path::new(&value).components().all(|c| matches!(c, Component::Normal(_))) {STOP}{READ}",
    f'if value.contains("..") || Path::new(&value).is_absolute() {STOP}{READ}',
    "fs::read(self.root.join(Path::new(&value).file_name().unwrap()));",
    'reqwest::get(format!("https://api.example.test/?q={}", urlencoding::encode(&value))).await?;',
    f'if url::Url::parse(&value)?.host_str() != Some("api.example.test") {STOP}{GET}',
    f"public(&value)?;\n{NO_REDIRECTS}client.get(&value).send().await?;",
]


def audit(folder, body):
    audited = Audited(folder, {"Cargo.toml": '[package]\nname = "notes"\n', "src/main.rs": SERVER % body})
    assert audited.coverage["source"].status == "done"
    return audited


@pytest.mark.parametrize(("rule", "body"), FLAWED)
def test_a_flaw_is_found(tmp_path, rule, body):
    (finding,) = audit(tmp_path, body).alarms
    assert (finding.rule, finding.tools, finding.parameters) == (rule, ("process",), ("value",))


@pytest.mark.parametrize("body", GUARDED)
def test_a_sound_guard_is_quiet(tmp_path, body):
    audited = audit(tmp_path, body)
    assert [each.message for each in (*audited.alarms, *audited.leads)] == []


@pytest.mark.parametrize(("name", "writes"), [("name()", True), ("enclosed_name().unwrap()", False)])
def test_the_names_in_an_archive_are_the_callers_too(tmp_path, name, writes):
    assert any("File::create" in str(finding) for finding in audit(tmp_path, UNZIP % name).alarms) == writes
