"""One front end a language. Each lowers files to the IR and says where imports lead.

Each imports its grammar and its lowering at the first file, as most releases have one language.
"""

from vetmark._code.frontends.base import FrontEnd
from vetmark._code.frontends.go_project import Go
from vetmark._code.frontends.javascript_project import JavaScript
from vetmark._code.frontends.python_project import Python
from vetmark._code.frontends.rust_project import Rust

FRONT_ENDS: tuple[type[FrontEnd], ...] = (JavaScript, Python, Go, Rust)
"""The languages that servers are written in."""
