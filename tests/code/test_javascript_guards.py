"""One tool, one sink, and each way of guarding it well or badly."""

import pytest
from support.source import javascript_tool

COMMAND, ARGUMENT, CODE, QUERY = "command-injection", "argument-injection", "code-injection", "query-injection"
PATH, SSRF, DESERIALISE = "path-traversal", "ssrf", "unsafe-deserialisation"

SHELL = "execSync(`wc ${value}`);"
RESOLVED = "const p = path.resolve(ROOT, value);"
REAL = "const p = fs.realpathSync(path.resolve(ROOT, value));"
PUBLIC = """
    const { address } = await dns.lookup(new URL(value).hostname);
    const [a, b] = address.split(".").map(Number);
    if (a === 10 || a === 127 || (a === 192 && b === 168)) throw new Error("private");
"""

FLAWED = [
    (COMMAND, SHELL, ""),
    (COMMAND, "await promisify(exec)('wc ' + value);", ""),
    (COMMAND, "await new Promise((done) => exec(`wc ${value}`, (error, out) => done(out)));", ""),
    (COMMAND, "let line = 'wc'; if (other) line += ' -l'; if (value) line += ` ${value}`; exec(line);", ""),
    (COMMAND, "exec(['wc', value].filter(Boolean).join(' '));", ""),
    (COMMAND, "spawn('wc', ['-l', value], { shell: true });", ""),
    (COMMAND, "spawn('sh', ['-c', `wc ${value}`]);", ""),
    (COMMAND, "exec(`wc ${JSON.stringify(value)}`);", ""),
    (COMMAND, "exec('wc {file}'.replace('{file}', value));", ""),
    (COMMAND, "const { execSync: run } = await import('child_process'); run(`wc ${value}`);", ""),
    (COMMAND, "for (const each of value.split(',')) exec(`wc ${each}`);", ""),
    (COMMAND, "try { await fetch('https://a.test'); } catch { exec(`curl '${value}'`); }", ""),
    (COMMAND, r"""exec(`wc "${value.replace(/"/g, '\\"')}"`);""", "lets through $ `"),
    (COMMAND, r"""exec(`wc '${value.replace(/'/g, "\\'")}'`);""", "lets through '"),
    (COMMAND, r"""exec(`wc '${value.replace("'", "")}'`);""", "only the first"),
    (COMMAND, "if (/[;&|]/.test(value)) throw new Error();" + SHELL, "lets through $ ` newline"),
    (COMMAND, "if (!/^[a-z]+/.test(value)) throw new Error();" + SHELL, "admits too much"),
    (COMMAND, "if (!/^[a-z]+$/m.test(value)) throw new Error();" + SHELL, ""),
    (COMMAND, r"try { if (!/^\w+$/.test(value)) throw new Error(); } catch {}" + SHELL, "when the check fails"),
    (ARGUMENT, "execFile('git', ['diff', value]);", ""),
    (ARGUMENT, "const args = ['log']; if (value) args.push(value); spawn('git', args);", ""),
    (ARGUMENT, "spawn('report', ['--select', ...value.split(' ')]);", ""),
    (ARGUMENT, "await require('simple-git')().diff([value]);", ""),
    (CODE, "new Function('return ' + value)();", ""),
    (CODE, "require('vm').runInNewContext(value);", ""),
    (CODE, 'execFile("osascript", ["-e", `tell app "Notes" to show "${value}"`]);', ""),
    (CODE, r"""execFile("osascript", ["-e", `say "${value.replace(/"/g, '\\"')}"`]);""", "lets through \\"),
    (CODE, "const child = spawn('python3', ['-']); child.stdin.write(`print('${value}')`);", ""),
    (QUERY, "const { Pool } = require('pg'); await new Pool().query(`SELECT * FROM ${value}`);", ""),
    (QUERY, "require('better-sqlite3')('a.db').prepare(`SELECT 1 WHERE a = '${value}'`).all();", ""),
    (PATH, "fs.readFileSync(path.join(ROOT, value));", ""),
    (PATH, "await fs.promises.writeFile(value, 'x');", ""),
    (PATH, "await page.screenshot({ path: value });", ""),
    (PATH, RESOLVED + "if (!p.startsWith(ROOT)) throw new Error(); fs.readFileSync(p);", "no separator"),
    (PATH, "if (!value.startsWith(ROOT + '/')) throw new Error(); fs.readFileSync(value);", "before `..`"),
    (SSRF, "await fetch(value);", ""),
    (SSRF, "await fetch(new URL(value, 'https://api.example.test'));", ""),
    (SSRF, "await require('axios')({ url: value });", ""),
    (SSRF, "if (/^(10|127)\\./.test(new URL(value).hostname)) throw new Error(); await fetch(value);", "as text"),
    (SSRF, PUBLIC + "await fetch(value);", "redirects"),
    (DESERIALISE, "require('node-serialize').unserialize(value);", ""),
]

GUARDED = [
    "execFile('wc', ['--', value]);",
    "exec(`sleep ${Number(value)}`);",
    r"""exec(`wc '${value.replace(/'/g, "'\\''")}'`);""",
    r"""exec(`wc "${value.replace(/(["$`\\])/g, '\\$1')}"`);""",
    r"if (!/^[\w.]+$/.test(value)) throw new Error();" + SHELL,
    r"if (!value.match(/^\d+$/)) return;" + SHELL,
    "if (!['a', 'b'].includes(value)) return;" + SHELL,
    "if (new Set(['a', 'b']).has(value)) {" + SHELL + "}",
    "if (['a', 'b'].indexOf(value) === -1) return;" + SHELL,
    "switch (value) { case 'a': case 'b': break; default: return; }" + SHELL,
    r"for (const c of [';', '&', '|', '$', '`', '>', '\n']) if (value.includes(c)) return;" + SHELL,
    "if (typeof value !== 'number') return;" + SHELL,
    "if (isNaN(Number(value))) return;" + SHELL,
    r"z.string().regex(/^\w+$/).parse(value);" + SHELL,
    "if (value.startsWith('-')) throw new Error(); execFile('git', ['diff', value]);",
    "const args = value.split(' '); if (args.some((a) => /^-/.test(a))) return; spawn('git', ['log', ...args]);",
    r"""execFile("osascript", ["-e", `say "${value.replace(/\\/g, '\\\\').replace(/"/g, '\\"')}"`]);""",
    "await pool.query('SELECT * FROM notes WHERE id = $1', [value]);",
    "await pool.query(`SELECT * FROM ${require('mysql2').escapeId(value)}`);",
    REAL + "if (p !== ROOT && !p.startsWith(ROOT + path.sep)) throw new Error(); fs.readFileSync(p);",
    REAL + "const r = path.relative(ROOT, p); if (r.startsWith('..') || path.isAbsolute(r)) return; fs.rmSync(p);",
    REAL + "const r = path.relative(ROOT, p); if (r === '' || (!r.startsWith('..') && r)) fs.readFileSync(p);",
    REAL + "const top = ROOT.endsWith('/') ? ROOT : ROOT + '/'; if (p.startsWith(top)) fs.readFileSync(p);",
    "fs.readFileSync(path.join(ROOT, path.basename(value)));",
    "if (value.includes('..')) return; fs.readFileSync(path.join(ROOT, value));",
    "fs.readFileSync(path.join(ROOT, value.replace(/[^a-z0-9]/gi, '_')));",
    "await fetch(`https://api.example.test/notes/${encodeURIComponent(value)}`);",
    "const u = new URL('https://api.example.test'); u.searchParams.set('q', value); await fetch(u);",
    "if (new URL(value).origin !== process.env.BASE) throw new Error(); await fetch(value);",
    PUBLIC + "await fetch(value, { redirect: 'manual' });",
    """
    const lookup = (host, options, done) => require("dns").lookup(host, options, (error, address) =>
        address.startsWith("10.") ? done(new Error("private")) : done(null, address));
    await fetch(value, { dispatcher: new (require("undici").Agent)({ connect: { lookup } }) });
    """,
]


@pytest.mark.parametrize(("rule", "body", "explanation"), FLAWED)
def test_a_flaw_is_found_and_its_weak_guard_explained(tmp_path, rule, body, explanation):
    (finding,) = javascript_tool(tmp_path, body).alarms
    assert (finding.rule, finding.tools, finding.parameters) == (rule, ("process",), ("value",))
    assert explanation.lower() in finding.message.lower()


@pytest.mark.parametrize("body", GUARDED)
def test_a_sound_guard_is_quiet(tmp_path, body):
    audited = javascript_tool(tmp_path, body)
    assert list(audited.tools) == ["process"]
    assert [finding.message for finding in audited.alarms] == []


@pytest.mark.parametrize(
    ("schema", "cleans"),
    [
        ("z.string().min(1).describe('a name')", False),
        ("z.string().url()", False),
        ("z.union([z.number(), z.string()])", False),
        ("z.number()", True),
        ("z.enum(['a', 'b']).optional()", True),
        (r"z.string().regex(/^\w+$/)", True),
        (r"z.array(z.string().regex(/^\w+$/))", True),
        (r"z.string().refine((text) => /^\w+$/.test(text))", True),
    ],
)
def test_a_schema_cleans_only_where_it_leaves_no_room(tmp_path, schema, cleans):
    assert bool(javascript_tool(tmp_path, SHELL, f"value: {schema}").findings) != cleans


def test_an_unencoded_segment_of_an_authenticated_request_is_noted(tmp_path):
    body = "await fetch(`https://api.example.test/notes/${value}`, { headers: { Authorization: token } });"
    (finding,) = javascript_tool(tmp_path, body).findings
    assert (finding.rule, finding.severity) == (SSRF, "medium")
