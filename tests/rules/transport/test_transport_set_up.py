import pytest
from support.conduct import assert_only_flaw_is_found, audit_code, found

EXPRESS = """import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import cors from "cors"; import { jwtVerify } from "jose";
function local(req, res, next) { if (req.headers.host !== "localhost") return res.status(403).end(); next(); }
function signedIn(req, res, next) { if (!known(req.headers.authorization)) return res.status(401).end(); next(); }
const app = express();
%s
app.post("/mcp", (req, res) => new StreamableHTTPServerTransport({%s}).handleRequest(req, res));
app.listen(3000%s);
"""
STARLETTE = """from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings as Settings
from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
import jwt
def main():
    sse = SseServerTransport("/messages/"%s)
    app = Starlette()
    %s
    uvicorn.run(app%s)
"""
HOST = "missing-host-check"

# Rule, language, code, and what stands for § in the flawed example and in its twin.
TWINS = [
    ("open-listener", "js", EXPRESS % ("", "", ', process.env.HOST || "§"'), "0.0.0.0", "127.0.0.1"),
    ("open-listener", "js", EXPRESS % ("§ app.use(signedIn);", "", ""), "if (process.env.TOKEN)", ""),
    ("open-listener", "py", STARLETTE % ("", "", ', host=os.getenv("HOST", "§")'), "0.0.0.0", "localhost"),
    (HOST, "js", EXPRESS % ("§", "", ""), "", "app.use(local);"),
    (HOST, "js", EXPRESS % ("if (process.env.CHECK §) app.use(local);", "", ""), '=== "1"', '!== "0"'),
    (HOST, "js", EXPRESS % ("", "enableDnsRebindingProtection: true, §", ""), "", 'allowedHosts: ["localhost"]'),
    (HOST, "js", EXPRESS % ("app.use((req, res) => { if (req.headers.origin !== §) res.status(403); });", "", ""),
     "req.headers.host", '"http://localhost"'),
    ("open-listener", "js", EXPRESS % (
        "app.use((req, res) => { if (§ req.headers.authorization !== key) res.status(401); });", "", ""),
     "process.env.KEY &&", "!process.env.KEY ||"),
    (HOST, "py", STARLETTE % ("§", "", ""), "", ', security_settings=Settings(allowed_hosts=["localhost"])'),
    (HOST, "py", STARLETTE % ("", 'app.add_middleware(TrustedHostMiddleware, allowed_hosts=["§"])', ""),
     "*", "localhost"),
    ("wildcard-cors", "js", EXPRESS % ("app.use(cors(§));", "", ""), "", '{ origin: "https://app.notes.test" }'),
    ("wildcard-cors", "py", STARLETTE % ("", 'app.add_middleware(CORSMiddleware, allow_origins=["§"])', ""),
     "*", "https://app.notes.test"),
    ("token-forwarded", "js", 'const f = (req) => fetch("https://notes.test", { headers: { authorization: § } });',
     "req.headers.authorization", "process.env.NOTES_TOKEN"),
    ("token-forwarded", "py", 'f = lambda request: httpx.get("https://notes.test", headers={"Authorization": §})',
     'request.headers.get("Authorization")', 'os.getenv("NOTES_TOKEN")'),
    ("unverified-audience", "js", EXPRESS % ("jwtVerify(token, jwks, { issuer§ });", "", ""), "", ", audience"),
    ("unverified-audience", "py", STARLETTE % ("", "jwt.decode(token, key, §)", ""),
     'options={"verify_aud": False}', 'audience="notes"'),
    ("secret-logged", "js", "const key = process.env.API_KEY; console.error(`key ${§}`);", "key", "key.slice(0, 4)"),
    ("secret-logged", "py", 'key = os.getenv("API_KEY")\nlogging.info("key %s", §)', "key", "bool(key)"),
    ("response-logged", "js", 'const response = await fetch("https://notes.test"); console.error(§);',
     "await response.text()", "response.status"),
    ("response-logged", "py", 'response = httpx.get("https://notes.test")\nlogging.info(response.§)',
     "text", "status_code"),
    ("tls-check-off", "js", '§ process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";', "", "if (process.env.INSECURE)"),
    ("tls-check-off", "py", 'httpx.Client(verify=os.getenv("VERIFY", "§") == "1")', "0", "1"),
    ("no-audit-log", "js", 'server.tool("delete_note", "Deletes a note", {}, async () => { §(1); });',
     "drop", "console.error"),
    ("no-audit-log", "py", "@mcp.tool()\ndef delete_note(name: str):\n    §(name)", "drop", "logging.info"),
]  # fmt: skip


@pytest.mark.parametrize("case", TWINS, ids=lambda case: f"{case[0]}-{case[1]}")
def test_each_kind_is_found_and_its_twin_is_quiet(tmp_path, case):
    assert_only_flaw_is_found(tmp_path, *case)


@pytest.mark.parametrize(
    ("requirement", "severities"), [("mcp==1.9.0", ["medium"]), ("mcp>=1.9", ["low"]), ("mcp>=1.23", [])]
)
def test_the_sdk_checks_host_by_itself_only_from_a_certain_version(tmp_path, requirement, severities):
    server = audit_code(tmp_path, "py", 'mcp.run(transport="sse")', {"requirements.txt": requirement})
    assert [each.severity for each in found(server, HOST)] == severities


def test_a_server_on_stdio_has_no_listener(tmp_path):
    assert not found(audit_code(tmp_path, "py", "mcp.run()", {"requirements.txt": "mcp==1.9.0"}), HOST)
