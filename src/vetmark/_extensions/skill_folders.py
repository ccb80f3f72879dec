"""The further folders of skills that a client's settings name."""

import os
import re
from pathlib import Path

from vetmark._extensions.origin import Origin
from vetmark._targets.values import lookup
from vetmark._untrusted.documents import Document
from vetmark._untrusted.json_values import as_list, as_object, string, strings

MAX_SKILL_FOLDERS = 50
_KEYS = (
    *("/skills/paths", "/skills/urls"),  # OpenCode
    "/skills/directories",  # Qwen Code
    "/skills/config",  # Codex
    "/options/skills_paths",  # Crush
    "/skillDirectories",  # Copilot CLI
    "/amp.skills.path",
    *("/chat.agentSkillsLocations", "/settings/chat.agentSkillsLocations"),  # VS Code
)


def skill_folders(document: Document) -> list[str]:
    """As they are written, less those that are switched off."""
    names: list[str] = []
    for value in (lookup(document, key) for key in _KEYS):
        entries = [each for each in map(as_object, as_list(value)) if each.get("enabled") is not False]
        names += strings([*as_list(value), *(each.get("path") for each in entries)])
        names += (name for name, is_on in as_object(value).items() if is_on)
        names += (string(value) or "").split(os.pathsep)
    return list(dict.fromkeys(filter(None, names)))


def folder_named(name: str, origin: Origin) -> Path | None:
    """None for an address, and for a path with a variable or a pattern in it."""
    name = re.sub(r"^(?:~|\$HOME|\$\{(?:HOME|userHome)\})(?=[/\\]|$)", lambda _: str(origin.machine.home), name)
    if re.search(r"://|[$*\0]", name):
        return None
    path = Path(os.path.normpath((origin.project or origin.machine.project) / name))
    return path.parent if path.name == "SKILL.md" else path


def unread_skill_folders(document: Document, origin: Origin) -> list[str]:
    """Discovery goes wherever the settings lead. Of a named target, only what lies in it is read."""

    def is_read(name: str) -> bool:
        folder = folder_named(name, origin)
        return folder is not None and (origin.scope != "named" or folder.is_relative_to(origin.root))

    names = skill_folders(document)
    return [
        f"the skills in {name[:200]}" for at, name in enumerate(names) if at >= MAX_SKILL_FOLDERS or not is_read(name)
    ]
