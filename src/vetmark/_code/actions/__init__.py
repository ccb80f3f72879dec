"""Everything that a model's `does` may name. Importing a module registers its actions."""

from vetmark._code.actions import (  # noqa: F401
    collections,
    functions,
    go,
    holders,
    modules,
    patterns,
    predicates,
    processes,
    reflection,
    rust,
    structs,
    text,
    urls,
)
from vetmark._code.schemas import validation  # noqa: F401
from vetmark._code.solver import formatting, paths  # noqa: F401
from vetmark._code.solver.use import REGISTERED

ACTIONS = REGISTERED
