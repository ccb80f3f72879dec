"""One HTTP request to a hostile server: bounded in size, and open to being cut off from another thread."""

import http.client
import socket
import ssl
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from urllib.parse import quote, urlsplit, urlunsplit

from vetmark._protocol import network
from vetmark._protocol.endpoint import Dial
from vetmark._protocol.mirroring import HEADER_NAME
from vetmark._protocol.urls import Origin, origin_of, resolve
from vetmark._untrusted.escape import one_line

MAX_REDIRECTS = 5
_CHUNK = 2**16


class HttpFailed(Exception):
    """No usable response came. The text is fit for a coverage reason."""


class Response:
    def __init__(self, url: str, raw: http.client.HTTPResponse) -> None:
        self.url = url
        self.status = raw.status
        self.headers = raw.headers
        self.media_type = self.header("Content-Type").partition(";")[0].strip().lower()
        self._raw = raw

    def header(self, name: str) -> str:
        return ", ".join(map(str, self.headers.get_all(name, [])))

    @property
    def location(self) -> str | None:
        redirects = self.status in (301, 302, 303, 307, 308) and self.header("Location")
        return resolve(self.url, self.header("Location")) if redirects else None

    def chunks(self) -> Iterator[bytes]:
        """The body as it arrives. A compressed one is unpacked a chunk at a time, so the reader's limit holds."""
        encoding = self.header("Content-Encoding").lower()
        if encoding not in ("", "identity", "gzip", "deflate"):
            raise HttpFailed(f"the answer is in the encoding {one_line(encoding, 20)}, which was not asked for")
        unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32) if encoding in ("gzip", "deflate") else None
        while chunk := self._raw.read1(_CHUNK):
            if unpacker is None:
                yield chunk
                continue
            while unpacked := unpacker.decompress(chunk, _CHUNK):
                yield unpacked
                chunk = unpacker.unconsumed_tail
            if unpacker.eof:
                return

    def read(self, limit: int) -> bytes:
        """The body, or a little more than `limit` bytes of it."""
        body = bytearray()
        for chunk in self.chunks():
            body += chunk
            if len(body) > limit:
                break
        return bytes(body)


class Call:
    def __init__(self, dial: Dial | None, connect_timeout: float) -> None:
        self._dial = dial or network.dial
        self._connect_timeout = connect_timeout
        self._lock = threading.Lock()
        self._handle: socket.socket | None = None
        self.aborted = threading.Event()

    def abort(self) -> None:
        with self._lock:
            self.aborted.set()
            if self._handle:
                with suppress(OSError):
                    self._handle.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def limited_to(self, seconds: float) -> Iterator[None]:
        """A socket's time-out starts anew with every byte, so a server could drip them forever. This one does not."""
        timer = threading.Timer(seconds, self.abort)
        timer.daemon = True
        timer.start()
        try:
            yield
        except HttpFailed:
            if not self.aborted.is_set():
                raise
        finally:
            timer.cancel()
        if self.aborted.is_set():
            raise HttpFailed(f"no answer in {seconds:g} s")

    @contextmanager
    def follow(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> Iterator[Response]:
        """As `open`, through redirects within the origin. One that leaves it is given back as it is."""
        for _ in range(MAX_REDIRECTS + 1):
            with self.open(method, url, headers, body) as response:
                onward = response.location and within_origin(url, response.location)
                if not onward:
                    yield response
                    return
            url = onward
        raise HttpFailed(f"it redirects more than {MAX_REDIRECTS} times")

    @contextmanager
    def open(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None) -> Iterator[Response]:
        """Raises HttpFailed, also while the body is read."""
        if not (origin := origin_of(url)):
            raise HttpFailed(f"{one_line(url, 80)} is not a valid HTTP URL")
        parts = urlsplit(url)
        target = urlunsplit(("", "", parts.path or "/", parts.query, ""))
        usual = {"Host": origin.authority, "User-Agent": "vetmark", **network.basic_login(parts, "Authorization")}
        try:
            with ExitStack() as opened:
                connection = http.client.HTTPConnection(origin.host, origin.port)
                opened.callback(connection.close)
                connection.sock = self._connect(origin, opened)
                path = quote(target, safe="%/?&=:@!$'()*+,;[]", errors="replace")
                try:
                    connection.request(method, path, body, merge_headers(usual, headers))
                except ValueError:
                    # Its message would repeat the header, which may be a secret.
                    raise HttpFailed("a header holds characters that HTTP does not allow") from None
                yield Response(url, opened.enter_context(connection.getresponse()))
        except (OSError, http.client.HTTPException, zlib.error) as error:
            raise HttpFailed(_in_words(error, origin)) from error

    def _connect(self, origin: Origin, opened: ExitStack) -> socket.socket:
        connected = opened.enter_context(self._dial(origin.host, origin.port, self._connect_timeout))
        with self._lock:
            # TLS takes the socket over, so aborting needs a handle of its own.
            self._handle = connected.dup()
        opened.callback(self._release)
        if self.aborted.is_set():
            raise ConnectionAbortedError
        with suppress(OSError):
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connected.settimeout(None)
        return _tls().wrap_socket(connected, server_hostname=origin.host) if origin.scheme == "https" else connected

    def _release(self) -> None:
        with self._lock:
            if self._handle:
                self._handle.close()
            self._handle = None


def is_sendable(name: str, value: str) -> bool:
    return bool(HEADER_NAME.fullmatch(name)) and value.isascii() and value.isprintable()


def merge_headers(*layers: Mapping[str, str]) -> dict[str, str]:
    """A later layer replaces an earlier one's header, whatever its case."""
    return dict({name.lower(): (name, value) for layer in layers for name, value in layer.items()}.values())


def within_origin(url: str, other: str) -> str | None:
    """`other`, if what was sent to `url` may be sent there too."""
    here, there = origin_of(url), origin_of(other)
    # A server behind a TLS proxy writes its own address with http. Its path is used, and TLS is kept.
    behind_proxy = here and here.scheme == "https" and there == Origin("http", here.host, 80)
    if not here or not (there == here or behind_proxy):
        return None
    return urlunsplit((*urlsplit(url)[:2], *urlsplit(other)[2:]))


@cache
def _tls() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def _in_words(error: Exception, origin: Origin) -> str:
    where = origin.authority
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = getattr(error, "verify_message", None) or str(error)
        return f"the certificate of {where} is not trusted: {one_line(cause, 100)}"
    if isinstance(error, ssl.SSLError):
        return f"TLS with {where} failed: {error.reason}"
    if isinstance(error, socket.gaierror):
        return f"the host name {origin.host} was not found"
    if isinstance(error, ConnectionRefusedError):
        return f"nothing listens at {where}"
    if isinstance(error, TimeoutError):
        return f"{where} did not take the connection in time"
    if isinstance(error, ConnectionError | http.client.IncompleteRead):
        return f"{where} broke the connection off"
    if isinstance(error, OSError):
        return f"{where} cannot be reached: {one_line(error.strerror or str(error), 100)}"
    return f"{where} did not answer in valid HTTP"
