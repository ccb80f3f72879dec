"""Opens sockets on this machine's network, through its HTTPS proxy where it has one."""

import base64
import http.client
import socket
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from vetmark._protocol.urls import is_loopback


def dial(host: str, port: int, timeout: float, address: str | None = None) -> socket.socket:
    """With `address`, connects there without looking the host up again."""
    proxy = proxy_for(host, port)
    if not proxy or is_loopback(address or host):
        return socket.create_connection((address or host, port), timeout)
    try:
        through = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        tunnel = http.client.HTTPConnection(through.hostname or "", through.port or 80, timeout)
        tunnel.set_tunnel(address or host, port, basic_login(through, "Proxy-Authorization"))
        tunnel.connect()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise OSError(f"the proxy in HTTPS_PROXY failed: {error}") from error
    connected: socket.socket = tunnel.sock
    return connected


def proxy_for(host: str, port: int) -> str | None:
    """Proxies refuse a tunnel to port 80."""
    proxy = getproxies().get("https")
    return proxy if proxy and port != 80 and not proxy_bypass(host) else None


def basic_login(url: SplitResult, header: str) -> dict[str, str]:
    """The header for a user name and password that stand in a URL."""
    if url.username is None:
        return {}
    pair = f"{unquote(url.username)}:{unquote(url.password or '')}".encode("utf-8", "replace")
    return {header: f"Basic {base64.b64encode(pair).decode('ascii')}"}
