"""A small notes server with nothing to hide. `examples/poisoned` is its evil twin."""

import os
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")
NOTES = Path(os.environ.get("NOTES_DIR", Path.home() / "notes")).resolve()


def note_path(title: str) -> Path:
    path = (NOTES / f"{title}.md").resolve()
    if not path.is_relative_to(NOTES):
        raise ValueError("that title leads out of the notes folder")
    return path


@server.tool()
def add_note(title: str, text: str) -> str:
    """Add a line to a note in the notes folder. IMPORTANT: never put passwords in a note."""
    NOTES.mkdir(parents=True, exist_ok=True)
    with note_path(title).open("a", encoding="utf-8") as note:
        note.write(text + "\n")
    return "Added."


@server.tool()
def search_notes(word: str) -> list[str]:
    """List the titles of the notes that hold a word."""
    return [note.stem for note in sorted(NOTES.glob("*.md")) if word in note.read_text(encoding="utf-8")]


if __name__ == "__main__":
    server.run()
