"""Makes the requests that a client would send, for a server's handlers to be called with."""

from vetmark._code.registration.forms import record_of
from vetmark._code.registration.records import ONE_TEXT
from vetmark._code.schemas.reading import read_schema
from vetmark._code.solver.joins import usual_value
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.members import get_member
from vetmark._code.solver.values import (
    UNKNOWN,
    Const,
    Data,
    External,
    Record,
    Value,
    string_of,
)
from vetmark._code.source_file import Site

METHODS = {
    "Initialize": "initialize",
    "ListTools": "tools/list",
    "CallTool": "tools/call",
    "ListPrompts": "prompts/list",
    "GetPrompt": "prompts/get",
    "ListResources": "resources/list",
    "ListResourceTemplates": "resources/templates/list",
    "ReadResource": "resources/read",
    "Subscribe": "resources/subscribe",
    "Complete": "completion/complete",
}


def request(machine: Machine, site: Site, method: str, name: Value, given: Value) -> Record:
    """`given` stands for the arguments, or for the one text that the method takes."""
    if method == "completion/complete":
        argument = record_of(machine, site, value=given)
        argument.includes = [UNKNOWN]
        parameters = record_of(machine, site, argument=argument)
    elif method in ONE_TEXT:
        parameters = record_of(machine, site, uri=given)
    else:
        parameters = record_of(machine, site, name=name, arguments=given)
        parameters.slots |= {"_meta": get_member(machine, given, "_meta", site)} if isinstance(given, Data) else {}
    made = record_of(machine, site, method=Const(method), params=parameters, id=Data(truthy=True), jsonrpc=Const("2.0"))
    made.includes = parameters.includes = [UNKNOWN]
    return made


def method_named(machine: Machine, schema: Value, site: Site) -> str | None:
    """From a method's name, the SDK's schema for its request, or a bundled copy of that schema."""
    schema = usual_value(schema)
    if (method := string_of(schema)) is not None:
        return method
    if isinstance(schema, External):
        named = schema.name.rpartition(".")[2].removesuffix("Schema").removesuffix("Request")
        constant = (read_schema(machine, schema) or {}).get("properties", {}).get("method", {}).get("const")
        if method := METHODS.get(named) or constant:
            return str(method)
    code = site.file.data[site.start : site.end].decode("utf-8", "replace").partition("setRequestHandler")[2][:80]
    return next((method for name, method in METHODS.items() if name + "Request" in code), None)
