"""Cases for every Function, their independent references, and the suite that checks a back end against them."""

from arm_compute_py.validation.case import Case, Operand, constant
from arm_compute_py.validation.draw import Draw
from arm_compute_py.validation.registry import cases, reference
from arm_compute_py.validation.regressions import compare_reports
from arm_compute_py.validation.report import Report, Settings
from arm_compute_py.validation.suite import validate
from arm_compute_py.validation.support import support_table
from arm_compute_py.validation.tolerances import Expected, exact, require_clear, summed

__all__ = [
    "Case",
    "Draw",
    "Expected",
    "Operand",
    "Report",
    "Settings",
    "cases",
    "compare_reports",
    "constant",
    "exact",
    "reference",
    "require_clear",
    "summed",
    "support_table",
    "validate",
]
