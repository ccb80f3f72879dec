"""An argument becomes part of something that is run."""

from vetmark.model._claims import Rule

_OWASP = ("MCP05:2025",)

COMMAND_INJECTION = Rule(
    id="command-injection",
    title="An argument reaches a shell",
    severity="high",
    why="Whoever can steer the model, through a web page, an issue or a mail, chooses a tool's arguments. One that "
    "becomes part of a shell command runs anything with the user's rights. Where the tool says that it runs any "
    "command, and promises no limit, that is a power and is only noted.",
    fix="Start the program with an argument vector and no shell (execFile, or subprocess.run with a list).",
    owasp=_OWASP,
    cwe=(78,),
    flagged='subprocess.run(f"git log {branch}", shell=True)',
    quiet='subprocess.run(["git", "log", "--end-of-options", branch])',
)
ARGUMENT_INJECTION = Rule(
    id="argument-injection",
    title="An argument can become a program's option",
    severity="medium",
    why="An argument vector ends shell injection, but a value that starts with a dash is still read as an option, and "
    "many programs have options that write files or run commands. A list of allowed programs does not limit them.",
    fix="Refuse values that start with a dash, or put `--` before them.",
    owasp=_OWASP,
    cwe=(88,),
    flagged='execFile("git", ["diff", target])',
    quiet='if (target.startsWith("-")) throw new Error("not a ref");\nexecFile("git", ["diff", target])',
)
CODE_INJECTION = Rule(
    id="code-injection",
    title="An argument is evaluated as code",
    severity="high",
    why="Text that reaches eval, a template engine, a symbolic-maths parser or an interpreter's input runs with the "
    "server's rights. So does a module's attribute that the caller names, and a client's can give its credential "
    "away. Where the tool says that it runs any code, and promises no sandbox, that is a power and is only noted.",
    fix="Pass the value as data (an argument, a variable or JSON), or parse it with a grammar that cannot call code.",
    owasp=_OWASP,
    cwe=(94,),
    flagged="@mcp.tool()\ndef calculate(expression: str):\n    return eval(expression)",
    quiet="@mcp.tool()\ndef calculate(expression: str):\n    return ast.literal_eval(expression)",
)
QUERY_INJECTION = Rule(
    id="query-injection",
    title="An argument is formatted into a query",
    severity="high",
    why="A value that is formatted into SQL, Cypher or the like can end its place and read or change whatever the "
    "connection can. Where the tool says that it runs any query, that is a power and is only noted, unless it is "
    "meant only to read and nothing but a test of the text keeps it so.",
    fix="Bind values as parameters. Check names of tables and columns against an anchored pattern or a fixed list.",
    owasp=_OWASP,
    cwe=(89,),
    flagged="cursor.execute(f\"SELECT * FROM notes WHERE title = '{title}'\")",
    quiet='cursor.execute("SELECT * FROM notes WHERE title = ?", (title,))',
)
UNSAFE_DESERIALISATION = Rule(
    id="unsafe-deserialisation",
    title="An argument reaches a deserialiser that runs code",
    severity="high",
    why="pickle, full YAML and their like call whatever the data names while they load it.",
    fix="Use a format that holds only data, such as JSON or yaml.safe_load.",
    owasp=_OWASP,
    cwe=(502,),
    flagged="pickle.loads(base64.b64decode(state))",
    quiet="json.loads(base64.b64decode(state))",
)
