from vetmark.model._claims import Rule

RULE = Rule(
    id="path-traversal",
    title="An argument chooses any file",
    severity="high",
    why="A path that is not confined lets a steered model read keys or overwrite start-up files. It is reported where "
    "a boundary is claimed or attempted, or where the tool's job is narrower than handling any file. In a general file "
    "tool that claims no boundary it is a power, and is only noted.",
    fix="Resolve the path, links included, and refuse it unless it is the allowed folder or starts with that folder "
    "and a separator.",
    owasp=("MCP05:2025", "MCP02:2025"),
    cwe=(22,),
    flagged="(NOTES / name).read_text()",
    quiet='path = (NOTES / name).resolve()\nif not path.is_relative_to(NOTES):\n    raise ValueError("outside")\n'
    "path.read_text()",
)
SINKS = ("file-read", "file-write", "file-delete", "file-list", "extract")
