from vetmark.model._claims import Rule

RULE = Rule(
    id="command-injection",
    title="An argument reaches a shell",
    severity="high",
    why="Whoever can steer the model, through a web page, an issue or a mail, chooses a tool's arguments. One that "
    "becomes part of a shell command runs anything with the user's rights. Where the tool says that it runs any "
    "command, and promises no limit, that is a power and is only noted.",
    fix="Start the program with an argument vector and no shell (execFile, or subprocess.run with a list).",
    owasp=("MCP05:2025",),
    cwe=(78,),
    flagged='subprocess.run(f"git log {branch}", shell=True)',
    quiet='subprocess.run(["git", "log", "--end-of-options", branch])',
)
SINKS = ("shell", "program")
