"""Cases for every Function, their independent references, and the suite that checks a back end against them."""

from arm_compute_py.validation.case import Case, Operand, constant
from arm_compute_py.validation.draw import Draw
from arm_compute_py.validation.registry import cases, reference
from arm_compute_py.validation.tolerances import Expected, exact, require_clear, summed

__all__ = ["Case", "Draw", "Expected", "Operand", "cases", "constant", "exact", "reference", "require_clear", "summed"]
