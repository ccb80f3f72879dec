"""The shell of every page: one file with its styles and script, and a policy that allows nothing else."""

import base64
import functools
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from vetmark._render.html.marks import marked, prose
from vetmark._untrusted.escape import visible
from vetmark._untrusted.wording import count, listed
from vetmark._version import VERSION


def render_page(template: str, **values: Any) -> str:
    """Renders a template that extends `page.html`. Every value is escaped, and its hidden characters are named."""
    return _environment().get_template(template).render(values) + "\n"


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("vetmark._render.html"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_with_nothing_hidden,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style, script = _asset("page.css"), _asset("page.js")
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:"
    environment.globals.update(
        page_style=style,
        page_script=script,
        page_policy=Markup(f"{policy}; base-uri 'none'; form-action 'none'"),
        version=VERSION,
    )
    environment.filters.update(marked=marked, prose=prose, counted=count, listed=listed)
    return environment


def _with_nothing_hidden(value: Any) -> Any:
    return value if isinstance(value, Markup) else visible(str(value))


def _asset(name: str) -> Markup:
    return Markup((files("vetmark._render.html") / "templates" / name).read_text("utf-8"))


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
