"""The kernel variants that there are, and those that a case can reach."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arm_compute_py.core.kernel import Device, Kernel, Variant, all_families
from arm_compute_py.core.kernels.custom import CustomKernel
from arm_compute_py.core.view import View
from arm_compute_py.runtime.passes.dataflow import Dataflow
from arm_compute_py.runtime.passes.separable import separable_pairs
from arm_compute_py.runtime.program import Program
from arm_compute_py.validation.case import Case, Operand


def kernel_families() -> Iterator[type[Kernel]]:
    """All but the one that runs users' own code."""
    return (family for family in all_families() if family is not CustomKernel)


def variant_label(family: type[Kernel], variant: Variant[Any, Any]) -> str:
    return f"{family.family}/{variant.name}"


def family_variants(family: type[Kernel], target: str) -> dict[str, Variant[Any, Any]]:
    """By label."""
    return {variant_label(family, variant): variant for variant in family.variants if variant.target == target}


def registered_variants(device: Device) -> list[str]:
    """Without those whose instructions it lacks."""
    listed = (pair for family in kernel_families() for pair in family_variants(family, device.target).items())
    return sorted(label for label, variant in listed if variant.exists_on(device))


def able_variants(kernel: Kernel, device: Device) -> dict[str, Variant[Any, Any]]:
    """By label."""
    return {variant_label(type(kernel), variant): variant for variant in kernel.able_variants(device)}


def lowered_kernels(case: Case) -> list[Kernel]:
    """Before any fusion, and with the copies to the outputs last. This is far quicker than planning.

    First come the kernels that only a fusion makes.
    """
    static = case.function.static_inputs
    views = [_view_of(operand, index in static) if operand else None for index, operand in enumerate(case.operands)]
    program = Program(case.precision)
    for result in case.function.apply(program, views):
        if isinstance(result, View):
            program.place(result, View.of_info(result.info))
    pairs = separable_pairs(Dataflow(program.steps, set())) if len(program.steps) > 2 else ()
    return [*(joined for _, _, joined in pairs), *(step.kernel for step in program.steps)]


def _view_of(operand: Operand, with_values: bool) -> View:
    if not (with_values or operand.constant):
        return View.of_info(operand.info)
    info = operand.info
    array = operand.generate(np.random.default_rng(0)) if with_values else np.zeros(info.stored_shape, info.dtype)
    return View.adopting(np.asarray(array), operand.quantization)
