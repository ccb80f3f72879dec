"""Everything that a model's `does` may name. Importing a module registers its actions."""

from vetmark._code.schemas import validation  # noqa: F401
from vetmark._code.solver import (  # noqa: F401
    collection_actions,
    formatting,
    function_actions,
    go_actions,
    holding_actions,
    module_actions,
    paths,
    pattern_actions,
    predicate_actions,
    process_actions,
    reflection,
    rust_actions,
    structs,
    text_actions,
    urls,
)
from vetmark._code.solver.use import REGISTERED

ACTIONS = REGISTERED
