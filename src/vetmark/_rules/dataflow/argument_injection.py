from vetmark.model._claims import Rule

RULE = Rule(
    id="argument-injection",
    title="An argument can become a program's option",
    severity="medium",
    why="An argument vector ends shell injection, but a value that starts with a dash is still read as an option, and "
    "many programs have options that write files or run commands. A list of allowed programs does not limit them.",
    fix="Refuse values that start with a dash, or put `--` before them.",
    owasp=("MCP05:2025",),
    cwe=(88,),
    flagged='execFile("git", ["diff", target])',
    quiet='if (target.startsWith("-")) throw new Error("not a ref");\nexecFile("git", ["diff", target])',
)
SINKS = ("argument",)
