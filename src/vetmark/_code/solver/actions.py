"""Everything that a model's `does` may name."""

from vetmark._code.schemas import validation
from vetmark._code.solver import (
    collection_actions,
    formatting,
    function_actions,
    go_actions,
    paths,
    reflection,
    rust_actions,
    structs,
    text_actions,
    urls,
)
from vetmark._code.solver.use import REGISTERED

_DEFINED_IN = (
    collection_actions,
    formatting,
    function_actions,
    go_actions,
    paths,
    reflection,
    rust_actions,
    structs,
    text_actions,
    urls,
    validation,
)

ACTIONS = REGISTERED
