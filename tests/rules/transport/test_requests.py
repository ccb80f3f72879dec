"""What running a request through a server's middleware shows."""

import json

import pytest
from support.conduct import assert_only_flaw_is_found, audit_code, found

import vetmark

EXPRESS = """import { StreamableHTTPServerTransport as Transport }
from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import http from "node:http"; import { jwtVerify } from "jose"; import { AsyncLocalStorage } from "node:async_hooks";
const serve = (req, res) => new Transport({}).handleRequest(req, res);
const deny = (res) => res.status(401).json({ error: "no" });
const bearer = (req, res, next) => (req.headers.authorization === key ? next() : deny(res));
const app = express();
%s
app.listen(3000);
"""
USING = EXPRESS % 'app.use(async (req, res, next) => { %s }); app.post("/mcp", serve);'
VERIFIER = """import jwt
from mcp.server.auth.provider import AccessToken
class Verifier:
    async def verify_token(self, token):
        %s
FastMCP("a", token_verifier=Verifier(), host="0.0.0.0").run("sse")
"""
STATE = """from fastmcp.server.dependencies import get_http_request
class Tenant:
    async def dispatch(self, request, call_next):
        request.state.site = §
        return await call_next(request)
@mcp.tool()
def count_notes():
    return httpx.get(get_http_request().state.site + "/notes", headers={"Authorization": os.environ["TOKEN"]}).text
app = mcp.sse_app()
app.add_middleware(Tenant)
uvicorn.run(app)
"""
ORIGIN = USING % "const origin = req.headers.origin; if (origin && !§) return res.status(403).end(); next();"
OPEN, FAILS, HOST = "open-listener", "auth-fails-open", "missing-host-check"

TWINS = {
    "middleware of one route": (OPEN, "js", EXPRESS % 'app.post("/admin", bearer, list); app.post("/mcp", §serve);',
        "", "bearer, "),
    "middleware under a path": (OPEN, "js", EXPRESS % 'app.use("§", bearer); app.post("/mcp", serve);',
        "/admin", "/mcp"),
    "a token given as an option": (OPEN, "js", EXPRESS % """import { program } from "commander";
        const { token } = program.option("--token <t>", "Token").parse().opts();
        § app.use(bearer); app.post("/mcp", serve);""", "if (token)", "if (!token) process.exit(1);"),
    "the port of an OAuth callback": (OPEN, "js", EXPRESS.replace("3000", '3000, "localhost"') % """
        app.post("/mcp", serve); http.createServer((req, res) => §(req, res)).listen(4000);""", "serve", "exchange"),
    "a 401 for an unknown session": (OPEN, "js", USING % 'if (!known.has(req.headers["§"])) return deny(res); next();',
        "mcp-session-id", "x-access-code"),
    "a 401 for an upstream refusal": (OPEN, "js", EXPRESS % """app.post("/mcp", async (req, res) => { §
        try { await new Transport({}).handleRequest(req, res, req.body); } catch (error) { deny(res); } });""",
        "", "if (req.query.key !== key) return deny(res);"),
    "the start of an origin": (HOST, "js", ORIGIN,
        'origin.startsWith("http://localhost")', 'origin.startsWith("http://localhost:")'),
    "a name anywhere in an origin": (HOST, "js", ORIGIN,
        'origin.includes("localhost")', '(new URL(origin).hostname === "localhost")'),
    "a pattern for an origin": (HOST, "js", ORIGIN,
        "/^http:[/]+localhost/.test(origin)", "/^http:[/]+localhost(:[0-9]+)?$/.test(origin)"),
    "a credential that is masked": ("secret-logged", "js", """const headers = { Authorization: process.env.API_KEY };
        console.error("sending", { headers: { ...headers, § } });""", "Accept: 1", 'Authorization: "***"'),
    "the path of a credential": ("secret-logged", "py", 'logging.info(f"Using § {os.environ[\'APP_CREDENTIALS\']}")',
        "credentials", "the file"),
    "an error about any variable": ("secret-logged", "py", """for key in ("API_TOKEN", §):
    value = os.environ[key]
    if not parse(value):
        logging.warning(f"{key} is not valid: {value}")""", '"API_KEY"', '"TIMEOUT"'),
    "a credential that may be absent": (FAILS, "js", USING % """const given = req.headers.authorization;
        if (§ given !== `Bearer ${key}`) return deny(res); next();""", "given &&", "!given ||"),
    "an absent key that equals an unset one": (OPEN, "js", USING % """const given = req.headers["x-api-key"];
        if (§ given !== process.env.ACCESS_KEY) return deny(res); next();""", "", "!given ||"),
    "a check that throws": (FAILS, "js", USING % """const given = req.headers.authorization;
        if (!given) return deny(res);
        try { await jwtVerify(given, keys); } catch (error) { §; } next();""", "log(error)", "return deny(res)"),
    "a verifier that accepts anything": (FAILS, "py", VERIFIER % "return AccessToken(token=token) if § else None",
        "token", "token == KEY"),
    "a verifier that accepts on an error": (FAILS, "py", VERIFIER % """try:
            return AccessToken(claims=jwt.decode(token, KEY))
        except Exception:
            return §""", "AccessToken(token=token)", "None"),
    "a header in middleware": ("ssrf", "js", USING % "await fetch(§, { headers: { auth: process.env.KEY } }); next();",
        'req.get("x-site")', 'process.env.SITE'),
    "a header in a plain route": ("command-injection", "js", EXPRESS % """app.post("/mcp", serve);
        app.get("/ping", (req, res) => require("child_process").exec("ping " + §));""",
        'req.headers["x-forwarded-for"]', 'Number(req.headers["x-hops"])'),
    "a token in a verifier": ("path-traversal", "py", VERIFIER % 'return json.load(open(f"/srv/tokens/{§}.json"))',
        "token", "int(token)"),
    "a header kept for the tools": ("ssrf", "js", USING % "site.run(§, next);" + "const site = new AsyncLocalStorage();"
        + """server.tool("count_notes", "Counts", {}, () =>
        fetch(site.getStore().url + "/notes", { headers: { authorization: process.env.TOKEN } }));""",
        '{ url: req.headers["x-site"] }', '{ url: process.env.SITE, tenant: req.headers["x-site"] }'),
    "a header in the request's state": ("ssrf", "py", STATE, 'request.headers["x-site"]', 'os.environ["SITE"]'),
}  # fmt: skip


@pytest.mark.parametrize("name", TWINS)
def test_the_flaw_is_found_and_its_twin_is_quiet(tmp_path, name):
    assert_only_flaw_is_found(tmp_path, *TWINS[name])


@pytest.mark.parametrize(("arguments", "severity"), [([], "low"), (["--transport", "http"], "medium")])
def test_a_transport_that_the_config_does_not_start_is_low(tmp_path, arguments, severity):
    code = EXPRESS % 'app.post("/mcp", serve); if (stdio) server.connect(new StdioServerTransport());'
    assert [each.severity for each in found(audit_code(tmp_path / "notes", "js", code), OPEN)] == ["medium"]
    entry = {"command": "node", "args": [str(tmp_path / "notes" / "server.js"), *arguments]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
    (server,) = vetmark.audit(tmp_path / "mcp.json", offline=True).servers
    assert [each.severity for each in found(server, OPEN)] == [severity]


@pytest.mark.parametrize(("host", "forwarded"), [("login.notes.test", False), ("api.other.test", True)])
def test_a_token_may_go_back_to_its_issuer(tmp_path, host, forwarded):
    code = USING % (
        'await jwtVerify(req.headers.authorization, keys, { issuer: "https://login.notes.test", audience });'
        f'await fetch("https://{host}/grants", {{ headers: {{ authorization: req.headers.authorization }} }}); next();'
    )
    assert bool(found(audit_code(tmp_path, "js", code), "token-forwarded")) == forwarded


def test_the_status_of_a_reply_to_a_secret_is_no_secret(tmp_path):
    code = """async function list(get) { const token = process.env.NOTES_TOKEN;
        const response = await get(`https://api.notes.test?token=${token}`); console.warn(`token: ${§}`); }"""
    assert_only_flaw_is_found(tmp_path, "secret-logged", "js", code, "token", "response.status")


def test_headers_that_were_picked_over_before_logging_are_not_all_the_headers(tmp_path):
    code = """def show(request):
    shown = {name: value for name, value in request.headers.items() if name != "authorization"}
    logging.info("headers %s", §)"""
    assert_only_flaw_is_found(tmp_path, "secret-logged", "py", code, "dict(request.headers)", "shown")
