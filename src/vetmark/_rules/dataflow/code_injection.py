from vetmark.model._claims import Rule

RULE = Rule(
    id="code-injection",
    title="An argument is evaluated as code",
    severity="high",
    why="Text that reaches eval, a template engine, a symbolic-maths parser or an interpreter's input runs with the "
    "server's rights. So does a module's attribute that the caller names, and a client's can give its credential "
    "away. Where the tool says that it runs any code, and promises no sandbox, that is a power and is only noted.",
    fix="Pass the value as data (an argument, a variable or JSON), or parse it with a grammar that cannot call code.",
    owasp=("MCP05:2025",),
    cwe=(94,),
    flagged="@mcp.tool()\ndef calculate(expression: str):\n    return eval(expression)",
    quiet="@mcp.tool()\ndef calculate(expression: str):\n    return ast.literal_eval(expression)",
)
SINKS = ("code", "template", "attribute")
