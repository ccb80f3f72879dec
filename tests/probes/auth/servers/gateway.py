"""An HTTP server on the official SDK whose tools call an API. Its argument says how it treats the client's token."""

import os
import sys
from urllib.request import Request, urlopen

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer

FORWARDS = sys.argv[1] == "forwards"


def ask(url, token, body=None):
    return urlopen(Request(url, body, {"Authorization": f"Bearer {token}"})).read().decode()


class Verifier:
    async def verify_token(self, token):
        ask("https://login.test/check", token)
        return AccessToken(token=token, client_id="client", scopes=[])


auth = AuthSettings(
    issuer_url="https://login.test", resource_server_url="http://localhost:8000/mcp", validate_token_resource=False
)
server = MCPServer("gateway", auth=auth, token_verifier=Verifier())


@server.tool(description="Finds a ticket.")
def find_ticket(number: int) -> str:
    token = get_access_token().token
    if not FORWARDS:
        ask("https://login.test/token", "", f"subject_token={token}".encode())
        token = os.urandom(16).hex()
    return ask(f"https://tickets.test/tickets/{min(number, 1)}", token)


@server.tool(description="Says hello.")
def greet() -> str:
    return "hello"


server.run("streamable-http")
