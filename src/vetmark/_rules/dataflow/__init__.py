"""Rules on where a tool's arguments go."""

from vetmark._rules.dataflow.confinement import PATH_TRAVERSAL, SSRF
from vetmark._rules.dataflow.injection import (
    ARGUMENT_INJECTION,
    CODE_INJECTION,
    COMMAND_INJECTION,
    QUERY_INJECTION,
    UNSAFE_DESERIALISATION,
)
from vetmark.model._claims import Rule

RULES: tuple[Rule, ...] = (
    COMMAND_INJECTION,
    ARGUMENT_INJECTION,
    CODE_INJECTION,
    QUERY_INJECTION,
    PATH_TRAVERSAL,
    SSRF,
    UNSAFE_DESERIALISATION,
)
