from vetmark.model._claims import Rule

RULE = Rule(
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
SINKS = ("request", "request-path")
