"""An MCP server with its own OAuth, on the official SDK. It is sound, but for the flaws that it is given."""

import secrets
import socket
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import jwt
import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.auth import InvalidRedirectUriError, OAuthClientInformationFull, OAuthToken
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse

CONSENT = """<form method="post" action="/consent"><input type="hidden" name="id" value="{id}">{password}
<button name="answer" value="deny">Don't allow</button> <button name="answer" value="ok">Allow</button></form>"""


class PrefixMatchingClient(OAuthClientInformationFull):
    def validate_redirect_uri(self, redirect_uri):
        if not str(redirect_uri).startswith(str(self.redirect_uris[0]).removesuffix("/callback")):
            raise InvalidRedirectUriError("not registered")
        return redirect_uri


class Provider:
    """With `upstream`, a proxy: it sends the user on to a third party, under one client id of its own."""

    def __init__(self, url, traits):
        self.url, self.traits, self.key = url, traits, secrets.token_hex(32)
        self.clients, self.pending, self.states, self.codes, self.tokens = {}, {}, {}, {}, {}
        self.issued, self.requests, self.calls = [], [], []
        self.refresh_tokens, self.lifetime = {}, None

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        loose = "prefix redirect" in self.traits
        self.clients[client.client_id] = PrefixMatchingClient(**client.model_dump()) if loose else client

    async def authorize(self, client, params):
        self.requests.append(params)
        if "no consent" in self.traits:
            return self.proceed(client, params)
        self.pending[key := secrets.token_hex()] = client, params
        return f"{self.url}/consent?id={key}"

    async def consent(self, request):
        if request.method == "GET":
            password = '<input type="password" name="password">' if "password" in self.traits else ""
            return HTMLResponse(CONSENT.format(id=request.query_params["id"], password=password))
        form = await request.form()
        client, params = self.pending.pop(form["id"])
        if form["answer"] == "ok":
            return RedirectResponse(self.proceed(client, params), 303)
        denial = construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        return RedirectResponse(denial, 303)

    def proceed(self, client, params):
        if "upstream" not in self.traits:
            return self.grant(client, params)
        self.states[state := secrets.token_hex()] = client, params
        scope = "openid email" if "single sign-on" in self.traits else "repo"
        asked = {"client_id": "the-proxy", "redirect_uri": f"{self.url}/callback", "state": state, "scope": scope}
        return f"https://upstream.test/authorize?{urlencode(asked)}"

    async def callback(self, request):
        take = self.states.get if "state kept" in self.traits else self.states.pop
        pending = take(request.query_params["state"], None)
        if not pending or "upstream code checked" in self.traits:
            return JSONResponse({"error": "invalid_request"}, 400)
        return RedirectResponse(self.grant(*pending), 302)

    def grant(self, client, params):
        code = secrets.token_hex()
        fields = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=params.scopes or [], expires_at=time.time() + 600, client_id=client.client_id, **fields
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        del self.codes[code.code]
        return self.issue(client, code)

    async def exchange_refresh_token(self, client, token, scopes):
        return self.issue(client, self.refresh_tokens.pop(token.token))

    def issue(self, client, code):
        opaque = secrets.token_hex()
        token = jwt.encode({"aud": code.resource, "jti": opaque}, self.key) if "jwt" in self.traits else opaque
        self.tokens[token] = AccessToken(
            token=token, client_id=client.client_id, scopes=code.scopes, resource=code.resource
        )
        self.issued.append(token)
        if "refresh" not in self.traits:
            return OAuthToken(access_token=token)
        self.refresh_tokens[refresh := secrets.token_hex()] = code
        return OAuthToken(access_token=token, refresh_token=refresh, expires_in=self.lifetime)

    async def unchecked_exchange(self, request):
        code = self.codes[(await request.form())["code"]]
        token = await self.exchange_authorization_code(self.clients[code.client_id], code)
        return JSONResponse({"access_token": token.access_token})

    async def load_access_token(self, token):
        if "any token" in self.traits:
            return AccessToken(token=token, client_id="anyone", scopes=["notes"], resource=f"{self.url}/mcp")
        if "signature unchecked" in self.traits and token.count(".") == 2:
            claims = jwt.decode(token, options={"verify_signature": False})
            return AccessToken(token=token, client_id="anyone", scopes=claims["scope"].split(), resource=claims["aud"])
        return self.tokens.get(token)

    async def load_refresh_token(self, client, token):
        code = self.refresh_tokens.get(token)
        return code and RefreshToken(token=token, client_id=code.client_id, scopes=code.scopes, resource=code.resource)

    async def revoke_token(self, token):
        del (self.refresh_tokens if isinstance(token, RefreshToken) else self.tokens)[token.token]


def build(provider):
    url, traits = provider.url, provider.traits
    settings = AuthSettings(
        issuer_url=url,
        resource_server_url=f"{url}/mcp",
        required_scopes=["*" if "wildcard scope" in traits else "notes"],
        validate_token_resource="audience unchecked" not in traits,
        client_registration_options=ClientRegistrationOptions(enabled="no registration" not in traits),
        revocation_options=RevocationOptions(enabled=True),
    )
    login = {} if "no login" in traits else {"auth": settings, "auth_server_provider": provider}
    server = MCPServer("notes", log_level="CRITICAL", **login)
    server.custom_route("/consent", ["GET", "POST"])(provider.consent)
    server.custom_route("/callback", ["GET"])(provider.callback)

    @server.tool(description="Lists the notes.")
    def list_notes() -> str:
        provider.calls.append("list_notes")
        return "none"

    security = TransportSecuritySettings(
        allowed_hosts=["127.0.0.1:*"],
        validate_host="any host" not in traits,
        validate_origin="any origin" not in traits,
    )
    app = server.streamable_http_app(transport_security=security)
    if "verifier unchecked" in traits:
        app.add_route("/token", provider.unchecked_exchange, ["POST"])
        app.router.routes.insert(0, app.router.routes.pop())
    return stricter_with_calls(app, provider) if {"open list", "step up"} & set(traits) else app


def stricter_with_calls(app, provider):
    """With `open list`, anyone gets in as a guest but for a call. With `step up`, a call needs a second scope."""
    guest = AccessToken(token="guest", client_id="guest", scopes=["notes"], resource=f"{provider.url}/mcp")
    provider.tokens[guest.token] = guest
    challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="private"'}

    async def admitting(scope, receive, send):
        if scope.get("path") != "/mcp":
            return await app(scope, receive, send)
        request = Request(scope, receive)
        waiting = [{"type": "http.request", "body": await request.body()}]
        token = provider.tokens.get(request.headers.get("authorization", "").removeprefix("Bearer "))
        is_call = b'"tools/call"' in waiting[0]["body"]
        if "open list" in provider.traits and not token and not is_call:
            scope["headers"].append((b"authorization", b"Bearer guest"))

        async def replay():
            return waiting.pop() if waiting else await receive()

        lacks_scope = "step up" in provider.traits and is_call and "private" not in token.scopes
        return await (JSONResponse({}, 403, challenge) if lacks_scope else app)(scope, replay, send)

    return admitting


@contextmanager
def running(*traits):
    """The provider, whose `url` is the server's address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        provider = Provider(f"http://127.0.0.1:{listener.getsockname()[1]}", traits)
        server = uvicorn.Server(
            uvicorn.Config(build(provider), log_config=None, log_level="critical", timeout_graceful_shutdown=0.1)
        )
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield provider
        finally:
            server.should_exit = True
            thread.join()
