"""Guards and flows that cross helpers, objects and files, as real servers write them."""

import pytest
from support.source import javascript_tool, python_tool

JAVASCRIPT_GUARDS = {
    "roots from a setting": (
        """
        const roots = (process.env.ROOTS || process.cwd()).split(":").map((root) => path.resolve(root));
        async function inside(given) {
          const full = path.resolve(given);
          let real;
          try { real = await fs.promises.realpath(full); }
          catch { real = path.join(await fs.promises.realpath(path.dirname(full)), path.basename(full)); }
          for (const root of roots) if (real === root || real.startsWith(`${root}${path.sep}`)) return real;
          throw new Error("outside");
        }""",
        "fs.writeFileSync(await inside(value), 'x');",
        "fs.writeFileSync(value, 'x');",
    ),
    "a result object": (
        """
        class Rules {
          static NAME = /^[a-z][a-z0-9-]*$/i;
          static check(text) {
            if (typeof text !== "string" || !text.length) return { ok: false, why: "empty" };
            return Rules.NAME.test(text) ? { ok: true } : { ok: false, why: `bad ${text}` };
          }
        }""",
        "const { ok, why } = Rules.check(value); if (!ok) return why; exec(`wc ${value}`);",
        "Rules.check(value); exec(`wc ${value}`);",
    ),
    "a quoting helper over a list": (
        r"""const word = (text) => (/^[\w./-]+$/.test(text) ? text : `'${String(text).replace(/'/g, `'\\''`)}'`);""",
        "exec(['wc', '--', value].map(word).join(' '));",
        "exec(['wc', '--', value].join(' '));",
    ),
    "quoting by split and join": (
        r"""const word = (text) => "'" + text.split("'").join("'\\''") + "'";""",
        "exec('wc ' + word(value));",
        "exec('wc ' + value);",
    ),
    "an optional parameter": (
        "function plain(text) { if (text !== undefined && /[^\\w-]/.test(text)) throw new Error(); }",
        "plain(value); exec(value ? `wc ${value}` : 'wc');",
        "exec(value ? `wc ${value}` : 'wc');",
    ),
    "every field at once": (
        "function plain(all) { for (const [, v] of Object.entries(all)) if (!/^\\w+$/.test(v)) throw new Error(); }",
        "plain({ value, other }); exec(`wc ${value}`);",
        "plain({ other }); exec(`wc ${value}`);",
    ),
    "redirects followed by hand": (
        """
        import net from "node:net";
        const hidden = (ip) => ip.startsWith("10.") || ip === "::1";
        async function open(url) {
          const host = new URL(url).hostname.replace(/^\\[|\\]$/g, "");
          const found = net.isIP(host) ? [{ address: host }] : await dns.lookup(host, { all: true });
          if (found.some(({ address }) => hidden(address))) throw new Error("private");
        }""",
        "for (let n = 0; n < 5; n++) { await open(value); await fetch(value, { redirect: 'manual' }); }",
        "await fetch(value, { redirect: 'manual' });",
    ),
}

PYTHON_GUARDS = {
    "a policy object": (
        """
        class Policy:
            def __init__(self, roots):
                self.roots = [Path(root).resolve() for root in roots]
            def admit(self, given):
                path = Path(given).expanduser()
                if not path.is_absolute():
                    path = self.roots[0] / path
                path = path.resolve()
                if not any(path == root or root in path.parents for root in self.roots):
                    raise PermissionError(given)
                return str(path)
        policy = Policy(os.environ.get("ROOTS", ".").split(","))
        """,
        "shutil.copy(policy.admit(value), '/tmp/a')",
        "shutil.copy(value, '/tmp/a')",
    ),
    "a decorator": (
        """
        def plain(function):
            def wrapper(name):
                if re.search(r"[;&|`$>\\n]", name):
                    raise ValueError
                return function(name)
            return wrapper
        def count(name):
            os.system(f"wc {name}")
        """,
        "plain(count)(value)",
        "count(value)",
    ),
    "each part of a dotted name": (
        """
        def quoted(name):
            parts = name.split(".")
            for part in parts:
                if not re.match(r"^[A-Za-z_]\\w*$", part):
                    raise ValueError
            return ".".join(f"`{part}`" for part in parts)
        """,
        'db.execute(f"DESCRIBE {quoted(value)}")',
        'db.execute(f"DESCRIBE `{value}`")',
    ),
    "a set of characters": (
        "import string\nLETTERS = set(string.ascii_letters + '_')",
        'if not set(value) <= LETTERS:\n    return\nos.system(f"wc {value}")',
        'os.system(f"wc {value}")',
    ),
    "a table of escapes": (
        """
        def literal(text):
            for old, new in (("\\\\", "\\\\\\\\"), ('"', '\\\\"')):
                text = text.replace(old, new)
            return text
        """,
        """subprocess.run(["osascript", "-e", f'say "{literal(value)}"'])""",
        """subprocess.run(["osascript", "-e", f'say "{value}"'])""",
    ),
    "members of an archive": (
        """
        def unpack(archive):
            for member in archive.getmembers():
                if not (ROOT / member.name).resolve().is_relative_to(ROOT):
                    raise ValueError
            archive.extractall(ROOT)
        """,
        "unpack(tarfile.open(ROOT / Path(value).name))",
        "tarfile.open(ROOT / Path(value).name).extractall(ROOT)",
    ),
    "a transport that checks addresses": (
        """
        class Careful(httpx.HTTPTransport):
            def handle_request(self, request):
                if not ipaddress.ip_address(socket.gethostbyname(request.url.host)).is_global:
                    raise ValueError
                return super().handle_request(request)
        """,
        "httpx.Client(transport=Careful(), follow_redirects=True).get(value)",
        "httpx.Client(follow_redirects=True).get(value)",
    ),
    "an adapter mounted on a session": (
        """
        class Careful(requests.adapters.HTTPAdapter):
            def send(self, request, **options):
                if ipaddress.ip_address(socket.gethostbyname(urlparse(request.url).hostname)).is_private:
                    raise ValueError
        """,
        "session = requests.Session()\nsession.mount('https://', Careful())\nsession.get(value)",
        "requests.Session().get(value)",
    ),
}


@pytest.mark.parametrize("form", JAVASCRIPT_GUARDS)
def test_a_javascript_guard_quiets_what_is_flagged_without_it(tmp_path, form):
    above, guarded, flawed = JAVASCRIPT_GUARDS[form]
    schema = "value: z.string(), other: z.string()"
    assert [each.message for each in javascript_tool(tmp_path / "a", guarded, schema, above=above).alarms] == []
    assert javascript_tool(tmp_path / "b", flawed, schema, above=above).alarms


@pytest.mark.parametrize("form", PYTHON_GUARDS)
def test_a_python_guard_quiets_what_is_flagged_without_it(tmp_path, form):
    above, guarded, flawed = PYTHON_GUARDS[form]
    assert [each.message for each in python_tool(tmp_path / "a", guarded, above=above).alarms] == []
    assert python_tool(tmp_path / "b", flawed, above=above).alarms


def test_a_request_hook_guards_every_request_that_has_it(tmp_path):
    busy = "".join(f"    text = str(request).strip() + '{n}'\n" for n in range(40))
    above = (
        f"def hook(request):\n{busy}"
        "    if ipaddress.ip_address(socket.gethostbyname(request.url.host)).is_private:\n        raise ValueError\n"
        "def warm():\n" + "    [str(n) for n in (1, 2, 3, 4, 5, 6, 7, 8, 9)]\n" * 400
    )
    request = 'httpx.Client(event_hooks={"request": [hook]}).get(value)\n'
    assert not python_tool(tmp_path, "warm()\n" + request * 3, above=above).findings
