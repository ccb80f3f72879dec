"""The machine, with what each node and each call does."""

from vetmark._code import actions  # noqa: F401 (they register themselves)
from vetmark._code.program import Program
from vetmark._code.solver import calls
from vetmark._code.solver.evaluation import EVALUATORS
from vetmark._code.solver.machine import Machine


def interpreter(program: Program, steps: int) -> Machine:
    return Machine(program, steps, EVALUATORS, calls.call, calls.call_method)
