import re
from collections.abc import Iterator

from vetmark._rules.config.quoting import claim_on
from vetmark._targets.entry import ConfiguredServer
from vetmark.model._claims import Claim, Rule
from vetmark.model._findings import Severity

RULE = Rule(
    id="privileged-container",
    title="The container does not confine its server",
    severity="high",
    why=(
        "`--privileged`, the engine's socket, the host's processes or an administrator's capability lets code in the "
        "container take over the host. Switching off one layer, such as seccomp, is medium."
    ),
    fix="Remove the option, and grant only the one device or capability that the server needs.",
    owasp=("MCP02:2025",),
    cwe=(250,),
    flagged='"args": ["run", "-i", "--privileged", "notes-mcp:1.2.3"]',
    quiet='"args": ["run", "-i", "--cap-drop", "ALL", "notes-mcp:1.2.3"]',
)

_OPTIONS: tuple[tuple[str, str, Severity, str], ...] = (
    ("--privileged", r"--privileged|true|1", "high", "gives it the host's devices and every capability"),
    ("--use-api-socket", r"--use-api-socket|true|1", "high", "lets it start any container, and so control the host"),
    (
        "--cap-add",
        r"(?:.*,)?(?:cap_)?(?:all|sys_(?:admin|module|rawio)|dac_read_search)(?:,.*)?",
        "high",
        "lets it break out",
    ),
    ("--pid", "host", "high", "lets it reach the host's processes"),
    ("--ipc", "host", "medium", "lets it reach the host's shared memory"),
    ("--userns", "host", "medium", "makes its root the host's root"),
    ("--security-opt", r"\w+[=:]unconfined|label[=:]disable", "medium", "switches off a layer of its confinement"),
)
_ENGINE_SOCKET = re.compile(r"(?:docker|podman|containerd|crio)(?:\.raw)?\.sock$|docker_engine$|^(?:/var)?/run/?$")


def check(server: ConfiguredServer) -> Iterator[Claim]:
    for flag, value in server.invocation.container_options:
        for name, pattern, severity, effect in _OPTIONS:
            if flag == name and re.fullmatch(pattern, value.text, re.IGNORECASE):
                option = flag if value.text == flag else f"{flag}={value.text}"
                message = f"The container runs with {option}, which {effect}."
                yield claim_on(server, value, RULE, message, cause=option, severity=severity)
    for path, _ in server.mounts():
        if _ENGINE_SOCKET.search(path.text):
            message = f"The container is given {path.text}, so it can start any container and control the host."
            fix = "Remove the mount, or put a proxy that allows only the needed calls in front of the socket."
            yield claim_on(server, path, RULE, message, cause="engine socket", fix=fix)
