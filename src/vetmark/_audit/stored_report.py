"""Opens a JSON report that was saved earlier."""

import json
from pathlib import Path

import msgspec

from vetmark._untrusted.files import read_text
from vetmark.errors import InputError
from vetmark.model import Report
from vetmark.model._report import REPORT_SCHEMA

MAX_REPORT_BYTES = 512 * 2**20


def read_report(path: Path) -> Report:
    try:
        document = json.loads(read_text(path, MAX_REPORT_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a JSON report: {error}") from error
    schema = document.get("schema") if isinstance(document, dict) else None
    if not isinstance(schema, int):
        raise InputError(f"{path}: not a Vetmark report: it has no schema number")
    if schema > REPORT_SCHEMA:
        raise InputError(f"{path}: report schema {schema} is from a later Vetmark; this one reads {REPORT_SCHEMA}")
    try:
        return msgspec.convert(document, Report)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: a damaged report: {error}") from error
