"""One tool opens something, and another gives it an argument."""

import pytest
from support.source import javascript_tool, python_tool

OPENERS = {
    "in a mapping": ("tables[name] = pandas.read_csv('/srv/sales.csv')", "tables[key].query(value)"),
    "in a global": ("global table; table = pandas.read_csv('/srv/sales.csv')", "table.query(value)"),
    "in a list": ("opened.append(pandas.read_csv('/srv/sales.csv'))", "opened[-1].query(value)"),
    "in an object of its own": ("tables[name] = Sheet(name)", "tables.get(key).frame.query(value)"),
}
ABOVE = """
    import pandas
    tables, opened, table = {{}}, [], None
    class Sheet:
        def __init__(self, name):
            self.name, self.frame = name, pandas.read_csv("/srv/sales.csv")
    @mcp.tool()
    def load(name: str):
        {}
"""


@pytest.mark.parametrize("place", OPENERS)
def test_a_sink_on_what_another_tool_opened_is_found(tmp_path, place):
    opening, use = OPENERS[place]
    (finding,) = python_tool(tmp_path, f"return {use}", "key: str, value: str", above=ABOVE.format(opening)).alarms
    assert (finding.rule, finding.tools) == ("code-injection", ("process",))


def test_the_same_in_javascript(tmp_path):
    above = """
        import simpleGit from "simple-git";
        const repositories = new Map();
        server.tool("open", "Opens one.", {}, async () => { repositories.set(crypto.randomUUID(), simpleGit("/srv")) });
    """
    schema = "value: z.string(), other: z.string()"
    audited = javascript_tool(tmp_path, "await repositories.get(other).raw(['log', value]);", schema, above=above)
    assert [each.rule for each in audited.alarms] == ["argument-injection"]


def test_what_the_opener_was_given_is_not_laid_on_the_user_of_the_handle(tmp_path):
    above = """
        clients = {}
        @mcp.tool()
        def connect(address: str):
            clients["a"] = httpx.Client(base_url=address)
    """
    audited = python_tool(tmp_path, "clients['a'].get('/notes', params={'q': value})", above=above)
    assert not [each for each in (*audited.findings, *audited.leads) if "process" in each.tools]


def test_a_handle_is_found_in_an_object_that_each_tool_makes_on_first_use(tmp_path):
    above = """
        import pandas
        class Sheets:
            def __init__(self):
                self.table = None
        kept = None
        def sheets():
            global kept
            if kept is None:
                kept = Sheets()
            return kept
        @mcp.tool()
        def load():
            sheets().table = pandas.read_csv("/srv/sales.csv")
    """
    (finding,) = python_tool(tmp_path, "sheets().table.query(value)", above=above).alarms
    assert finding.rule == "code-injection"
