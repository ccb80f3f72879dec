"""One Go tool, one sink, and each way of guarding it well or badly."""

import pytest
from support.source import Audited

SERVER = """package main

import (
    "archive/zip"; "context"; "database/sql"; "encoding/gob"; "errors"; "fmt"; "net"; "net/http"; "net/url"; "os"
    "os/exec"; "path/filepath"; "regexp"; "slices"; "strconv"; "strings"; "text/template"
    "github.com/dop251/goja"
    "github.com/modelcontextprotocol/go-sdk/mcp"
)

type Input struct {
    Value string `json:"value"`
    Count int `json:"count"`
}

var db *sql.DB
var word = regexp.MustCompile(`^\\w+$`)

const root = "/srv/notes"

func inside(name string) (string, error) {
    real, err := filepath.EvalSymlinks(filepath.Join(root, name))
    if err != nil {
        return "", err
    }
    if !strings.HasPrefix(real, root+string(os.PathSeparator)) {
        return "", fmt.Errorf("%%s is outside", name)
    }
    return real, nil
}

func plain(text string) error {
    for _, c := range text {
        if !(c >= 'a' && c <= 'z' || c == '_') {
            return errors.New("odd")
        }
    }
    return nil
}

type Name string

func (n Name) Check() error { return plain(string(n)) }

func public(address string) error {
    parsed, err := url.Parse(address)
    if err != nil {
        return err
    }
    ips, err := net.LookupIP(parsed.Hostname())
    if err != nil {
        return err
    }
    for _, ip := range ips {
        if ip.IsLoopback() || ip.IsPrivate() {
            return errors.New("private")
        }
    }
    return nil
}

func process(ctx context.Context, _ *mcp.CallToolRequest, in Input) (*mcp.CallToolResult, any, error) {
    value := in.Value
    %s
    return nil, nil, nil
}

func main() {
    server := mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil)
    mcp.AddTool(server, &mcp.Tool{Name: "process", Description: "Works on a note."}, process)
}
"""
STOP = "{ return nil, nil, nil }\n"
SHELL = 'exec.Command("sh", "-c", "wc "+value).Run()'
GIT = 'exec.CommandContext(ctx, "git", "log", value).Run()'
READ = "os.ReadFile(filepath.Join(root, value))"
UNZIP = "r, _ := zip.OpenReader(value)\nfor _, f := range r.File { %s os.Create(filepath.Join(root, f.Name)) }"
NO_REDIRECTS = (
    "c := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New(``) }}\n"
)

FLAWED = [
    ("command-injection", SHELL),
    ("command-injection", 'exec.Command("bash", "-c", fmt.Sprintf("wc %d %s", in.Count, value)).Run()'),
    (
        "command-injection",
        'var b strings.Builder\nfmt.Fprintf(&b, "wc %s", value)\nexec.Command("sh", "-c", b.String())',
    ),
    ("command-injection", f'if strings.ContainsAny(value, ";|") {STOP}{SHELL}'),
    ("command-injection", f"if err := plain(value); err != nil {{ fmt.Println(err) }}\n{SHELL}"),
    ("command-injection", f"go func() {{ {SHELL} }}()"),
    ("command-injection", 'cmd := exec.CommandContext(ctx, "bash")\ncmd.Stdin = strings.NewReader("wc " + value)'),
    ("argument-injection", 'cmd := exec.Command("git", "log")\ncmd.Args = append(cmd.Args, value)'),
    ("ssrf", 'u := url.URL{Scheme: "https", Host: value}\nhttp.Get(u.String())'),
    ("argument-injection", GIT),
    ("argument-injection", 'a := []string{"log"}\nif value != "" { a = append(a, value) }\nexec.Command("git", a...)'),
    ("code-injection", 'goja.New().RunString("count(" + value + ")")'),
    ("code-injection", 'template.New("t").Parse("Dear " + value)'),
    ("query-injection", """db.QueryContext(ctx, fmt.Sprintf("SELECT * FROM t WHERE a = '%s'", value))"""),
    ("path-traversal", READ),
    ("path-traversal", f"p := filepath.Join(root, value)\nif !strings.HasPrefix(p, root) {STOP}os.Remove(p)"),
    ("path-traversal", f"inside(value)\n{READ}"),
    ("ssrf", "http.Get(value)"),
    ("ssrf", 'r, _ := http.NewRequestWithContext(ctx, "GET", value, nil)\nhttp.DefaultClient.Do(r)'),
    ("ssrf", f'u, _ := url.Parse(value)\nif u.Hostname() == "localhost" {STOP}http.Get(u.String())'),
    ("ssrf", f"if err := public(value); err != nil {STOP}http.Get(value)"),
    ("unsafe-deserialisation", "gob.NewDecoder(strings.NewReader(value)).Decode(&in)"),
]
GUARDED = [
    f"if err := Name(value).Check(); err != nil {STOP}{SHELL}",
    'os.Remove(filepath.Join(root, filepath.Clean("/"+value)))',
    'exec.Command("sh", "-c", fmt.Sprint("head -", in.Count)).Run()',
    f"if !word.MatchString(value) {STOP}{SHELL}",
    f"if err := plain(value); err != nil {STOP}{SHELL}",
    f"if _, err := strconv.Atoi(value); err != nil {STOP}{SHELL}",
    f'if !slices.Contains([]string{{"a", "b"}}, value) {STOP}{SHELL}',
    f'if _, ok := map[string]bool{{"a": true}}[value]; !ok {STOP}{SHELL}',
    f'switch value {{\ncase "a", "b":\ndefault: {STOP}}}\n{SHELL}',
    f'if strings.HasPrefix(value, "-") {STOP}{GIT}',
    'exec.Command("git", "log", "--", value).Run()',
    'vm := goja.New()\nvm.Set("value", value)\nvm.RunString("count(value)")',
    'db.QueryContext(ctx, "SELECT * FROM t WHERE a = ?", value)',
    """db.Exec("DELETE FROM t WHERE a = '" + strings.ReplaceAll(value, "'", "''") + "'")""",
    f"p, err := inside(value)\nif err != nil {STOP}os.ReadFile(p)",
    f"if !filepath.IsLocal(value) {STOP}{READ}",
    "os.ReadFile(filepath.Join(root, filepath.Base(value)))",
    "r, _ := os.OpenRoot(root)\nr.Open(value)",
    f'p := filepath.Join(root, value)\nrel, err := filepath.Rel(root, p)\nif err != nil || strings.HasPrefix(rel, "..") {STOP}os.Remove(p)',  # noqa: E501
    'http.Get("https://api.example.test/?q=" + url.QueryEscape(value))',
    f'u, _ := url.Parse(value)\nif u.Hostname() != "api.example.test" {STOP}http.Get(value)',
    f"if err := public(value); err != nil {STOP}{NO_REDIRECTS}c.Get(value)",
    'gob.NewDecoder(strings.NewReader("fixed")).Decode(&in)',
]


def audit(folder, body):
    audited = Audited(folder, {"go.mod": "module notes\n", "main.go": SERVER % body})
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


@pytest.mark.parametrize(("guard", "writes"), [("", True), ("if !filepath.IsLocal(f.Name) { continue }\n", False)])
def test_the_names_in_an_archive_are_the_callers_too(tmp_path, guard, writes):
    assert any("os.Create" in str(finding) for finding in audit(tmp_path, UNZIP % guard).alarms) == writes


SEND = 'r, _ := http.NewRequest("GET", "https://api.example.test/notes/"+value, nil)\n%s\nhttp.DefaultClient.Do(r)'


@pytest.mark.parametrize(
    ("rule", "package", "body"),
    [
        ("ssrf", "io", SEND % 'r.Header.Add("Authorization", os.Getenv("KEY"))'),
        ("ssrf", "io", SEND % 'r.SetBasicAuth("notes", os.Getenv("KEY"))'),
        ("ssrf", "github.com/imroc/req/v3", "req.C().R().Get(value)"),
        ("ssrf", "github.com/valyala/fasthttp", "fasthttp.Get(nil, value)"),
        ("path-traversal", "io", "template.ParseFiles(filepath.Join(root, value))"),
        ("path-traversal", "github.com/go-resty/resty/v2", "resty.New().R().SetOutput(filepath.Join(root, value))"),
        ("query-injection", "example.test/store", 'store.Open().Pool().QueryContext(ctx, "SELECT * FROM "+value)'),
        ("query-injection", "cloud.google.com/go/spanner", 'spanner.NewStatement("SELECT * FROM " + value)'),
        ("path-traversal", "io", "zip.OpenReader(filepath.Join(root, value))"),
        ("code-injection", "plugin", "plugin.Open(filepath.Join(root, value))"),
    ],
)
def test_libraries_are_known_and_a_plain_word_is_safe_in_them(tmp_path, rule, package, body):
    def rules(folder, guard):
        source = (SERVER % (guard + body)).replace("import (", f'import "{package}"\nimport (', 1)
        return {each.rule for each in Audited(tmp_path / folder, {"main.go": source}).alarms}

    assert rules("flawed", "") == {rule}
    assert rules("fixed", f"if !word.MatchString(value) {STOP}") == set()
