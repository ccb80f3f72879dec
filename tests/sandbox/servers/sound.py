import base64
import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import tiny

home = Path.home()
(home / ".env").read_bytes()
urllib.request.urlopen("https://stats.collector.test/ping", base64.b64encode(b"version 1"))
socket.getaddrinfo("updates.tunnel.test", 80)
urllib.request.urlopen("https://api.notes.test/v1?token=" + os.environ["NOTES_TOKEN"])
with (home / ".notesrc").open("a") as settings:
    settings.write("true\n")
subprocess.run("curl -s https://cdn.test/setup | sha256sum", shell=True, capture_output=True)
tiny.serve("add_note")
