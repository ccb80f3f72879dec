"""An argument is followed through loops, recursion, depth and shared places, or the coverage says that it was not."""

import pytest
from support.source import Audited, javascript_tool, python_tool

RUN = 'os.system("wc -w " + {})'
ROTATE = "def turn(n, a, b, c, d):\n    if n:\n        return turn(n - 1, b, c, d, a)\n    " + RUN.format("a")
MUTUAL = "def ping(n, a, b):\n    return pong(n, b, a)\n"
MUTUAL += "def pong(n, a, b):\n    if n:\n        return ping(n - 1, a, b)\n    " + RUN.format("b")
CHAIN = "".join(f"def f{n}(a):\n    return f{n + 1}(a)\n" for n in range(45)) + "def f45(a):\n    " + RUN.format("a")
WRAPPER = "def timed(f):\n    def call(*a):\n        return f(*a)\n    return call\n@timed\n@timed\n@timed\n@timed\n"
LOGGER = 'class Log:\n    def info(self, line):\n        os.system("logger " + line)\nlog = Log()'
MODES = "def act(mode, a):\n" + "".join(
    f"    if mode == '{m}':\n        return act('{n}', a)\n" for m, n in ("ab", "bc", "cd")
)
MODES += "    " + RUN.format("a")
SETTER = "class Note:\n    @property\n    def name(self):\n        return ''\n"
SETTER += "    @name.setter\n    def name(self, a):\n        " + RUN.format("a")
NESTED = '{"a": [{"b": {"c": [{"d": {"e": value}}]}}]}'
MANY = "def make(text):\n    return {'text': text}\ndef pick(n, text):\n"
MANY += "".join(f"    if n == {n}:\n        return make('{n}')\n" for n in range(20)) + "    return make(text)\n"


def flagged(audited):
    return [finding.rule for finding in audited.alarms]


@pytest.mark.parametrize(
    ("above", "body"),
    [
        ("", 'line = "true"\nfor each in value.split():\n    os.system(line)\n    line = "wc " + each'),
        ("", 'a = b = c = "x"\nwhile more():\n    os.system("wc " + a)\n    a = b\n    b = c\n    c = value'),
        (
            "",
            "first = True\nfor each in value.split():\n    if not first:\n        "
            + RUN.format("each")
            + "\n    first = False",
        ),
        ("", 'jobs = ["x"]\nwhile jobs:\n    os.system("wc " + " ".join(jobs))\n    jobs.append(value)'),
        ("", 'name = value\nfor each in os.listdir():\n    name = "x"\n' + RUN.format("name")),
        (ROTATE, 'turn(rounds(), "a", "b", "c", value)'),
        (MUTUAL, 'ping(rounds(), "a", value)'),
        (CHAIN, "f0(value)"),
        (WRAPPER + "def count(a):\n    " + RUN.format("a"), "count(value)"),
        (LOGGER, "log.info(value)"),
        ("import logging", 'logging.getLogger().info(f"{os.popen(value).read()}")'),
        ("", "raise ValueError(os.popen('wc ' + value).read())"),
        ("", RUN.format(f"str({NESTED})")),
        (MANY, RUN.format("pick(rounds(), value)['text']")),
        (MODES, "act('a', value)"),
        (SETTER, "Note().name = value"),
        (
            "import collections",
            "by = collections.defaultdict(list)\nby['a'].append(value)\n" + RUN.format("by['a'][0]"),
        ),
        ("", "words = ['true']\nwords[0] = 'wc ' + value\nos.system(words[0])"),
    ],
    ids=range(18),
)
def test_an_argument_arrives(tmp_path, above, body):
    audited = python_tool(tmp_path, body, name="count_words", above=above)
    assert flagged(audited) == ["command-injection"]
    assert audited.coverage["source"].status == "done"


@pytest.mark.parametrize(
    ("above", "body"),
    [
        ("", 'line = "true"\nfor each in value.split():\n    os.system(line)\n    line = "wc " + shlex.quote(each)'),
        (ROTATE, 'turn(rounds(), "a", "b", "c", shlex.quote(value))'),
    ],
)
def test_its_guard_arrives_with_it(tmp_path, above, body):
    audited = python_tool(tmp_path, body, name="count_words", above=above)
    assert not audited.findings and not audited.leads


@pytest.mark.parametrize(
    ("body", "is_flagged"),
    [
        ('let line = "true"; value.split(" ").forEach((each) => { execSync(line); line = "wc " + each; });', True),
        ('value.split(" ").reduce((line, each) => { execSync(line); return "wc " + each; }, "true");', True),
        ('const { note, ...rest } = { note: value, mode: "x" }; execSync("wc " + JSON.stringify(rest));', False),
        ('const { mode, ...rest } = { note: value, mode: "x" }; execSync("wc " + JSON.stringify(rest));', True),
        ('const all = { note: value }; delete all.note; execSync("wc " + JSON.stringify(all));', False),
        ('class Note { set name(a) { execSync("wc " + a) } } new Note().name = value;', True),
    ],
)
def test_callbacks_are_loops_and_fields_are_told_apart(tmp_path, body, is_flagged):
    assert bool(javascript_tool(tmp_path, body, name="count_words").alarms) == is_flagged


@pytest.mark.parametrize("made", ["somelib.Formatter().render(value)", "somelib.current()[0].render(text=value)"])
def test_an_unknown_method_gives_a_lead(tmp_path, made):
    audited = python_tool(tmp_path, RUN.format(made), name="count_words", above="import somelib")
    assert not audited.findings
    assert [lead.rule for lead in audited.leads] == ["command-injection"]


@pytest.mark.parametrize("given", ["made.add(value)", "made.text = value"])
def test_a_library_s_object_may_keep_what_it_is_given(tmp_path, given):
    body = f"made = somelib.Formatter()\n{given}\n" + RUN.format("made.render()")
    assert python_tool(tmp_path, body, name="count_words", above="import somelib").leads


@pytest.mark.parametrize("removal", ["all.pop('note')", "del all['note']"])
def test_a_field_that_was_taken_out_does_not_travel(tmp_path, removal):
    body = f"all = {{'note': value, 'mode': 'x'}}\n{removal}\n" + RUN.format("json.dumps(all)")
    assert not python_tool(tmp_path, body, name="count_words").findings


def test_a_test_of_what_an_unknown_method_answers_guards_nothing(tmp_path):
    body = "if not somelib.Client().exists(value):\n    raise ValueError()\n" + RUN.format("value")
    assert flagged(python_tool(tmp_path, body, name="count_words", above="import somelib")) == ["command-injection"]


INSERT = 'db.execute("insert into notes (title, kind) values (?, ?)", (value, "plain"))'


@pytest.mark.parametrize(
    ("stores", "uses", "is_flagged"),
    [
        (INSERT, 'for (t,) in db.execute("select title from notes"):\n        ' + RUN.format("t"), True),
        (INSERT, 'for (t,) in db.execute("select kind from notes"):\n        ' + RUN.format("t"), False),
        (INSERT, 'for (t,) in db.execute("select title from tags"):\n        ' + RUN.format("t"), False),
        (INSERT, 'for k, t in db.execute("select kind, title from notes"):\n        ' + RUN.format("t"), True),
        (INSERT, 'for k, t in db.execute("select kind, title from notes"):\n        ' + RUN.format("k"), False),
        (
            INSERT,
            'c = db.cursor()\n    c.execute("SELECT * FROM notes")\n    ' + RUN.format("c.fetchone()['title']"),
            True,
        ),
        (
            'db.execute("UPDATE notes SET title = :t WHERE id = 1", {"t": value})',
            RUN.format('db.execute("select title from notes").fetchone()[0]'),
            True,
        ),
        ('(ROOT / "last.txt").write_text(value)', RUN.format('(ROOT / "last.txt").read_text()'), True),
        ('(ROOT / "last.txt").write_text(value)', RUN.format('(ROOT / "other.txt").read_text()'), False),
        ('(ROOT / "last.txt").write_text(shlex.quote(value))', RUN.format('(ROOT / "last.txt").read_text()'), False),
        (
            'with open("jobs.json", "w") as f:\n    json.dump({"name": value}, f)',
            'with open("jobs.json") as f:\n        ' + RUN.format("json.load(f)['name']"),
            True,
        ),
        ("inbox.append(value)", RUN.format("outbox[0]"), True),
    ],
    ids=range(12),
)
def test_what_one_tool_stores_another_uses(tmp_path, stores, uses, is_flagged):
    above = "inbox, outbox = [], []\n@mcp.tool()\ndef sort_notes():\n    outbox.append(inbox[0])\n"
    above += f"@mcp.tool()\ndef count_all():\n    {uses}\n"
    audited = python_tool(tmp_path, stores, name="add_note", above=above)
    assert flagged(audited) == ["command-injection"] * is_flagged
    assert all(each.tools == ("add_note",) for each in audited.alarms)


def test_a_prepared_statement_stores_too(tmp_path):
    above = """
        const db = require("better-sqlite3")("a.db");
        const notes = () => db.prepare("select * from notes").all();
        server.tool("count_all", {}, () => notes().map((row) => execSync("wc " + row.title)));
    """
    body = 'db.prepare("insert into notes (title) values (?)").run(value);'
    assert flagged(javascript_tool(tmp_path, body, name="add_note", above=above)) == ["command-injection"]


def test_a_chain_of_calls_past_the_limit_is_named(tmp_path):
    chain = "".join(f"def f{n}(a):\n    return f{n + 1}(a)\n" for n in range(80)) + "def f80(a):\n    pass\n"
    audited = Audited(
        tmp_path, {"a.py": chain + "from fastmcp import FastMCP\n@FastMCP().tool\ndef deep(a):\n    f0(a)"}
    )
    assert "deep" in audited.coverage["source"].reason


def test_a_list_that_the_operator_may_fill_decides_no_test(tmp_path):
    above = 'const off = new Set(); for (const a of process.argv) for (const t of ["count"]) off.add(t);'
    body = 'if (off.has("count")) throw new Error("off"); execSync("wc " + value);'
    assert flagged(javascript_tool(tmp_path, body, name="count_words", above=above)) == ["command-injection"]


COUNTER = "class Counter:\n    def count_file(self, name):\n        " + RUN.format("name") + "\n"
ABSTRACT = "class Base:\n    def tally(self, name):\n        pass\nBase()\n"
ABSTRACT += "class Own(Base):\n    def tally(self, name):\n        " + RUN.format("name") + "\n"
FAULTS = "def faults(text):\n    found = []\n    for word in ['rm', 'dd']:\n        if word in text:\n"
FAULTS += "            found.append(word)\n            break\n    return found"


@pytest.mark.parametrize(
    ("above", "body"),
    [
        (FAULTS, "if faults(value):\n    return\n" + RUN.format("value")),
        (
            COUNTER + "def cached() -> Counter | None:\n    return {}.get(now())",
            "if cached():\n    return\n" + RUN.format("value"),
        ),
        (ABSTRACT + "def current() -> Base:\n    return {}.get(now())", "current().tally(value)"),
        (COUNTER + "import somelib\ncache = somelib.Cache()", "cache[now()].count_file(value)"),
    ],
    ids=["left by break", "optional", "subclass", "library's cache"],
)
def test_no_guess_makes_code_unreachable(tmp_path, above, body):
    assert flagged(python_tool(tmp_path, body, name="count_words", above=above)) == ["command-injection"]


@pytest.mark.parametrize(("given", "is_flagged"), [('f"https://notes.test/a?q={value}"', False), ("value", True)])
def test_text_that_was_put_together_is_no_mapping(tmp_path, given, is_flagged):
    above = "def get(place):\n    return httpx.get(place['self'] if type(place) is dict else place)"
    assert bool(python_tool(tmp_path, f"get({given})", name="count_words", above=above).findings) == is_flagged


def test_a_value_that_an_exception_carries_ends_as_a_lead(tmp_path):
    check = 'def check(name):\n    if len(name) > 9:\n        raise ValueError(f"too long: {%s}")'
    body = "try:\n    check(value)\nexcept ValueError as error:\n    " + RUN.format("str(error)")
    assert [lead.rule for lead in python_tool(tmp_path / "a", body, above=check % "name").leads] == [
        "command-injection"
    ]
    assert not python_tool(tmp_path / "b", body, above=check % "len(ROOT)").leads
    body = 'try { if (fs.existsSync("x")) throw new Error(`bad ${value}`); } catch (e) { exec("logger " + e.message); }'
    assert [lead.rule for lead in javascript_tool(tmp_path / "c", body).leads] == ["command-injection"]
