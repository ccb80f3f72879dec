"""Config entries with a random secret in a random place, under random layers of encoding."""

import base64
import html
import json
import re
import string
from urllib.parse import quote, quote_plus, unquote

ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = [
    ALPHANUMERIC,
    ALPHANUMERIC + "-_",
    ALPHANUMERIC + "+/",
    string.ascii_lowercase + string.digits,
    string.ascii_uppercase + string.digits,
    "0123456789abcdef",
]
RESERVED = ALPHANUMERIC + ":/?#@!$&*+,;="
PRINTABLE = ALPHANUMERIC + string.punctuation + " "
NAMES = ["code", "k", "id", "sid", "profile", "t", "appid", "ref", "client", "x", "name", "data", "apiKey", "token"]


def _quoted(secret, opener, closer):
    return opener + secret.replace(closer, closer * 2) + closer


def _libpq(secret):
    return "'" + secret.replace("\\", "\\\\").replace("'", "\\'") + "'"


# Each is an alphabet that the place allows, and the value for a secret, a name, a host and a path.
VALUES = [
    (PRINTABLE, lambda s, n, h, p: f"Server={h};Database={p};User Id=sa;Password={_quoted(s, chr(39), chr(39))};"),
    (PRINTABLE, lambda s, n, h, p: f"Password={_quoted(s, chr(34), chr(34))};Data Source={h};Initial Catalog={p}"),
    (PRINTABLE, lambda s, n, h, p: f"Driver={{SQL Server}};PWD={_quoted(s, '{', '}')};Server={h};Database={p}"),
    (PRINTABLE, lambda s, n, h, p: f"jdbc:sqlserver://{h}:1433;password={_quoted(s, '{', '}')};databaseName={p}"),
    (PRINTABLE, lambda s, n, h, p: f"host={h} user=app password={_libpq(s)} dbname={p}"),
    (ALPHANUMERIC + " !#*", lambda s, n, h, p: f"Server={h};Password={s};Database={p}"),
    (RESERVED, lambda s, n, h, p: f"postgres://app:{s}@{h}:5432/{p}"),
    (RESERVED, lambda s, n, h, p: f"https://app:{s}@{h}/{p}?lang=de"),
    (PRINTABLE, lambda s, n, h, p: f"redis://:{quote(s, safe='')}@{h}/{p}"),
    (None, lambda s, n, h, p: f"https://{h}/{p}?lang=de&{n}={s}"),
    (None, lambda s, n, h, p: f"https://{h}/{p}#{n}={s}"),
    (None, lambda s, n, h, p: f"app:{s}@{h}/{p}"),
    (None, lambda s, n, h, p: json.dumps({"host": h, n: s, "path": f"/srv/{p}"})),
    (None, lambda s, n, h, p: json.dumps({"hosts": [{"url": f"https://{h}/{p}", n: [s]}]}, separators=",:")),
    (PRINTABLE, lambda s, n, h, p: json.dumps({"host": h, "password": s, "path": f"/srv/{p}"})),
]
LAYERS = [
    json.dumps,
    lambda value: json.dumps({"inner": value}),
    lambda value: quote(value, safe=""),
    lambda value: base64.b64encode(value.encode()).decode(),
    lambda value: base64.urlsafe_b64encode(value.encode()).decode().rstrip("="),
    lambda value: "https://gate.test/mcp?config=" + (quote_plus if value[0] == "{" else quote)(value, safe=""),
]
NOTES = {"command": "npx", "args": ["-y", "notes@1.0.0"]}


def _arguments(*words):
    return {**NOTES, "args": [*NOTES["args"], *words]}


CARRIERS = [
    lambda value: _arguments(value),
    lambda value: _arguments("--connection", value),
    lambda value: _arguments(f"--config={value}", "--quiet"),
    lambda value: {**NOTES, "env": {"APP_CONFIG": value}},
    lambda value: {"command": "docker", "args": ["run", "-e", f"SETTINGS={value}", "notes:1.0.0"]},
    lambda value: {"url": "https://gate.test/mcp", "headers": {"X-Settings": value}},
    lambda value: {"url": "https://gate.test/mcp", "extra": {"settings": value}},
    lambda value: {"url": value if value.startswith("https:") else f"https://gate.test/?c={quote(value, safe='')}"},
]
SPREAD = [
    lambda s: ["--header", "Authorization:", "Bearer", s],
    lambda s: ["--header", "X-Custom", s],
    lambda s: ["--set", "password", "=", s],
    lambda s: ["--login", "app", s],
    lambda s: ["-p", s],
    lambda s: [f"-p{s}"],
    lambda s: ["--key", s[: len(s) // 2], s[len(s) // 2 :]],
    lambda s: ["--config", '{"code":', f'"{s}"}}'],
    lambda s: [f"Password='{s[:9]}", f"{s[9:]}';Timeout=5"],
]


def draw(random):
    """A function from a host and a path to an entry, and the secret in it."""
    if random.random() < 0.15:
        secret, spread = _secret(random, None), random.choice(SPREAD)
        return lambda host, path: _arguments("--host", host, *spread(secret), "--root", f"/srv/{path}"), secret
    alphabet, place = random.choice(VALUES)
    secret, name, carrier = _secret(random, alphabet), random.choice(NAMES), random.choice(CARRIERS)
    layers = random.choices(LAYERS, k=random.choice([0, 0, 1, 1, 2, 3]))

    def entry(host, path):
        value = place(secret, name, host, path)
        for layer in layers:
            value = layer(value)
        return carrier(value)

    return entry, secret


def _secret(random, alphabet):
    return "".join(random.choices(alphabet or random.choice(ALPHABETS), k=random.randint(24, 44))).strip()


def traces(secrets, text):
    """The stretches of 8 characters of these secrets that can be read out of the text, through any encoding."""
    texts, fresh = set(), {text}
    for _ in range(5):
        texts |= fresh
        fresh = {each for outer in fresh for each in (unquote(outer), _unpacked(outer))} - texts
    everything = "\n".join(map(html.unescape, texts)).replace("\\", "")
    bare = [secret.replace("\\", "") for secret in secrets]
    return [piece for each in bare for at in range(0, len(each) - 7, 2) if (piece := each[at : at + 8]) in everything]


def _unpacked(text):
    blobs = {blob[skip:] for blob in set(re.findall(r"[A-Za-z0-9+/_-]{16,}", text)) for skip in range(4)}
    decoded = (base64.urlsafe_b64decode(blob + "A" * (-len(blob) % 4)).decode("latin-1") for blob in sorted(blobs))
    return "\n".join(run for each in decoded for run in re.findall(r"[ -~]{8,}", each))
