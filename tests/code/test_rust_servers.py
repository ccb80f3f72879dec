"""The ways in which Rust servers declare tools and serve them."""

import pytest
from support.source import Audited

SHELL = """use std::process::Command;
pub fn count(file: &str) { Command::new("sh").arg("-c").arg(format!("wc {}", file)).output(); }
"""


def audit(folder, main, version="1.4", **others):
    manifest = f'[package]\nname = "my-notes"\n[dependencies]\nrmcp = {{ version = "{version}" }}\n'
    files = {"Cargo.toml": manifest, "src/lib.rs": "pub mod util;", "src/util/mod.rs": "mod shell;\npub use shell::*;"}
    main = "use my_notes::util::count;\n" + main
    return Audited(folder, files | {"src/util/shell.rs": SHELL, "src/main.rs": main} | others)


def reached(audited):
    return [(finding.tools, finding.parameters) for finding in audited.alarms]


def test_attributes_give_the_tool_and_its_schema(tmp_path):
    main = """
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Unit { WholeWords, Lines }

    #[derive(Deserialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Input {
        /// The note,
        /// by name.
        file_name: String,
        #[schemars(description = "What to count")]
        unit: Option<Unit>,
    }
    struct Notes;
    #[tool_router]
    impl Notes {
        /// Counts words.
        #[tool(name = "count", annotations(read_only_hint = true))]
        fn count_words(&self, Parameters(Input { file_name, .. }): Parameters<Input>) { count(&file_name) }
    }
    #[tool_handler]
    impl ServerHandler for Notes {
        fn get_info(&self) -> ServerInfo { ServerInfo { instructions: Some("Hi.".into()), ..Default::default() } }
    }
    #[cfg(test)]
    mod tests { #[tool] fn only_in_tests() {} }
    """
    audited = audit(tmp_path, main)
    properties = {
        "fileName": {"type": "string", "description": "The note,\nby name."},
        "unit": {"type": "string", "enum": ["whole_words", "lines"], "description": "What to count"},
    }
    assert list(audited.tools.values()) == [
        {
            "name": "count",
            "description": "Counts words.",
            "annotations": {"readOnlyHint": True},
            "inputSchema": {"type": "object", "properties": properties, "required": ["fileName"]},
        }
    ]
    assert (audited.surface.instructions, reached(audited)) == ("Hi.", [(("count",), ("fileName",))])


STYLES = {
    "parameters one by one": """struct Notes;
        impl Notes {
            #[tool(description = "Counts.")] fn count(&self, #[tool(param)] file: String) { count(&file) }
        }""",
    "a tuple field": """struct Input { file: String }
        #[tool(description = "Counts.", name = "count")] fn run(given: Parameters<Input>) { count(&given.0.file) }""",
    "a struct": """#[mcp_tool(name = "count", description = concat!("Cou", "nts."))] struct Count { file: String }
        impl Count { fn call_tool(&self) { count(&self.file) } }""",
    "the handler trait": """struct Notes; struct Input { file: String }
        impl ServerHandler for Notes {
            async fn list_tools(&self, _: Option<Page>, _: Context) -> Result<ListToolsResult, Error> {
                Ok(ListToolsResult { tools: vec![Tool::new("count", "Counts.", schema())], next_cursor: None })
            }
            async fn call_tool(&self, request: CallToolRequestParam, _: Context) -> Result<Reply, Error> {
                match request.name.as_ref() {
                    "count" => {
                        let input: Input = serde_json::from_value(request.arguments.unwrap_or_default().into())?;
                        Ok(count(&input.file))
                    }
                    _ => Err(Error::unknown()),
                }
            }
        }""",
    "no SDK": """fn handle(request: &Value) -> Value {
            match request["method"].as_str().unwrap_or("") {
                "tools/list" => json!({"tools": [{"name": "count", "description": "Counts.", "inputSchema": {}}]}),
                "tools/call" if request["params"]["name"] == "count" => {
                    let file = request["params"]["arguments"].get("file").and_then(Value::as_str).unwrap_or("a");
                    tokio::select! { _ = stop() => {} done = async { count(file) } => done, }
                }
                _ => json!({}),
            }
        }""",
}


@pytest.mark.parametrize("style", STYLES)
def test_each_style_is_listed_and_traced_across_modules(tmp_path, style):
    audited = audit(tmp_path, STYLES[style])
    assert (audited.tools["count"]["description"], reached(audited)) == ("Counts.", [(("count",), ("file",))])


@pytest.mark.parametrize(("file", "rules"), [(".aws/credentials", {"credential-store-read"}), ("notes.txt", set())])
def test_code_that_no_tool_reaches_is_read_for_theft(tmp_path, file, rules):
    main = f'struct T; impl T {{ fn sync() {{ std::fs::read(dirs::home_dir().unwrap().join("{file}")); }} }}'
    assert {claim.rule.id for claim in audit(tmp_path, main).dossier.claims} == rules


GUARD = """async fn guard(request: Request, next: Next) -> Response {
    if request.headers().get(%s) != WANTED { return StatusCode::FORBIDDEN.into_response(); }
    next.run(request).await
}"""
HOST, TOKEN, LAYER = GUARD % "header::HOST", GUARD % "AUTHORIZATION", "app = app.layer(from_fn(guard));"


@pytest.mark.parametrize(
    ("version", "address", "guard", "wiring", "claims"),
    [
        ("0.14", "127.0.0.1", "", "", {("missing-host-check", False)}),
        ("1.4", "127.0.0.1", "", "", set()),
        ("0.14", "127.0.0.1", HOST, LAYER, set()),
        ("0.14", "127.0.0.1", HOST, "", {("missing-host-check", False)}),
        ("1.4", "0.0.0.0", "", "", {("open-listener", False)}),
        ("1.4", "0.0.0.0", TOKEN, LAYER, set()),
        ("1.4", "0.0.0.0", TOKEN, f"if options.auth {{ {LAYER} }}", {("open-listener", True)}),
    ],
)
def test_an_http_endpoint_needs_a_host_check_and_loopback_or_a_token(tmp_path, version, address, guard, wiring, claims):
    main = f"""{guard}
    async fn main() {{
        let mut app = axum::Router::new().nest_service("/mcp", StreamableHttpService::new(make, sessions, config));
        {wiring}
        axum::serve(tokio::net::TcpListener::bind("{address}:80").await?, app).await
    }}"""
    assert {(each.rule.id, bool(each.missing)) for each in audit(tmp_path, main, version).dossier.claims} == claims


@pytest.mark.parametrize(
    "hostile",
    [
        "const X: u8 = " + "(" * 3000 + "1" + ")" * 3000 + ";",
        "const X: u8 = " + "vec![" * 400 + "]" * 400 + ";",
        "fn broken( {",
        "use self::a as b; use self::b as a; type T = T; struct S(S); impl T for a { fn f() { format!(,); x[] } }",
    ],
    ids=["nested", "macros", "broken", "circular"],
)
def test_a_hostile_file_costs_only_itself(tmp_path, hostile):
    audited = audit(tmp_path, "mod odd;\n" + STYLES["a struct"], **{"src/odd.rs": hostile})
    assert (reached(audited), audited.coverage["source"].status) == ([(("count",), ("file",))], "partial")
