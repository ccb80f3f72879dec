from vetmark.model._claims import Rule

RULE = Rule(
    id="query-injection",
    title="An argument is formatted into a query",
    severity="high",
    why="A value that is formatted into SQL, Cypher or the like can end its place and read or change whatever the "
    "connection can. Where the tool says that it runs any query, that is a power and is only noted, unless it is "
    "meant only to read and nothing but a test of the text keeps it so.",
    fix="Bind values as parameters. Check names of tables and columns against an anchored pattern or a fixed list.",
    owasp=("MCP05:2025",),
    cwe=(89,),
    flagged="cursor.execute(f\"SELECT * FROM notes WHERE title = '{title}'\")",
    quiet='cursor.execute("SELECT * FROM notes WHERE title = ?", (title,))',
)
SINKS = ("query", "pipeline")
