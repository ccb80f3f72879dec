"""An argument chooses a file or a host beyond the tool's reach."""

from vetmark.model._claims import Rule

PATH_TRAVERSAL = Rule(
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
SSRF = Rule(
    id="ssrf",
    title="An argument chooses where a request goes",
    severity="medium",
    why="The server can reach what the caller cannot: loopback services, the private network and cloud metadata. A "
    "tool that fetches web pages has no need of them; one that says that it sends any request is only noted. A "
    "path segment that is not encoded can likewise send an authenticated request to another endpoint.",
    fix="Allow only listed hosts, or resolve the host and refuse addresses that are not public, on every redirect too.",
    owasp=("MCP05:2025", "MCP02:2025"),
    cwe=(918,),
    flagged="@mcp.tool()\ndef upload_avatar(image_url: str):\n    store(httpx.get(image_url).content)",
    quiet='if urlparse(image_url).hostname not in IMAGE_HOSTS:\n    raise ValueError("unknown host")\n'
    "store(httpx.get(image_url).content)",
)
