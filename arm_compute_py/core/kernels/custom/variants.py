"""A target runs a user's kernel in its own language if there is one, and otherwise in Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from arm_compute_py.core.cpu import CpuCommand, CpuDevice, CpuVariant
from arm_compute_py.core.errors import Error
from arm_compute_py.core.host import PythonCommand
from arm_compute_py.core.kernel import Planner
from arm_compute_py.core.kernels.copy import CopyKernel
from arm_compute_py.core.kernels.custom.calls import Operand
from arm_compute_py.core.kernels.custom.kernel import CustomKernel
from arm_compute_py.core.kernels.custom.settings import Setting
from arm_compute_py.core.library import Library
from arm_compute_py.core.opencl import Argument, Buffer, Launch, OpenClDevice, OpenClVariant
from arm_compute_py.core.view import View


class CpuCustom(CpuVariant[CustomKernel]):
    method = "c"

    def accepts(self, kernel: CustomKernel, device: CpuDevice) -> bool:
        return kernel.c is not None

    def emit(self, kernel: CustomKernel, planner: Planner[CpuDevice]) -> None:
        assert kernel.c
        call, device = kernel.c, planner.device
        function = Library(call.library).function(call.function, "AclKernel *")
        with _plain_operands(kernel, planner) as views:
            values = [_c_value(argument, views) for argument in call.arguments]
            arguments = {"function": function, "count": len(values), "values": values}
            pieces = device.split(call.rows, 1, call.cycles)
            planner.add(CpuCommand(device.kernel("custom"), "CustomArguments", arguments, pieces, call.scratch_bytes))


@dataclass(frozen=True)
class UserLaunch(Launch):
    """Only the driver may refuse a work-group that the user chose: NVIDIA's runs larger ones than it reports."""


@dataclass(frozen=True)
class ClCustom(OpenClVariant[CustomKernel]):
    method = "opencl"

    setting: str | None = None
    """The name of one of the kernel's settings. With none, the first that fits the device."""

    @property
    def name(self) -> str:
        return f"{self.method}({self.setting})" if self.setting else self.method

    def accepts(self, kernel: CustomKernel, device: OpenClDevice) -> bool:
        return kernel.opencl is not None and (self.setting is None or bool(self._settings(kernel, device)))

    def alternatives(self, kernel: CustomKernel, device: OpenClDevice) -> Iterator[Self]:
        return (replace(self, setting=setting.name) for setting in self._settings(kernel, device)[1:])

    def emit(self, kernel: CustomKernel, planner: Planner[OpenClDevice]) -> None:
        assert kernel.opencl
        program, device = kernel.opencl, planner.device
        if not (fitting := self._settings(kernel, device)):
            raise Error(
                f"kernel {program.kernel} needs work-groups of {program.settings[0].group}, "
                f"and {device.name} allows {device.max_group_size} items, within {device.max_group_extents}"
            )
        setting = fitting[0]
        if 0 in setting.items:
            raise Error(f"kernel {program.kernel} has items {setting.items}, expected some to write its outputs")
        # Most compilers' logs then count lines as the user does.
        source = f"{setting.definitions}#line 1\n{program.source}"
        with _plain_operands(kernel, planner) as views:
            arguments: list[Argument] = [
                Buffer(views[argument.position]) if isinstance(argument, Operand) else argument
                for argument in setting.arguments
            ]
            grid = setting.items, setting.group, setting.group_is_fixed
            planner.add(UserLaunch(source, program.kernel, arguments, *grid))

    def _settings(self, kernel: CustomKernel, device: OpenClDevice) -> list[Setting]:
        return [
            setting
            for setting in (kernel.opencl.settings if kernel.opencl else ())
            if self.setting in (None, setting.name) and (not setting.group_is_fixed or device.fits(setting.group))
        ]


class CpuPython(CpuVariant[CustomKernel]):
    method = "python"

    def accepts(self, kernel: CustomKernel, device: CpuDevice) -> bool:
        return kernel.c is None

    def emit(self, kernel: CustomKernel, planner: Planner[CpuDevice]) -> None:
        _emit_python(kernel, planner, "c")


class ClPython(OpenClVariant[CustomKernel]):
    method = "python"

    @property
    def name(self) -> str:
        return "python (on the host, for want of an OpenCL kernel)"

    def accepts(self, kernel: CustomKernel, device: OpenClDevice) -> bool:
        return kernel.opencl is None

    def emit(self, kernel: CustomKernel, planner: Planner[OpenClDevice]) -> None:
        _emit_python(kernel, planner, "opencl")


def _emit_python(kernel: CustomKernel, planner: Planner[Any], native_method: str) -> None:
    if kernel.python is None:
        raise Error(f"it has no kernel for {planner.device.target}, expected a method named {native_method} or python")
    with _plain_operands(kernel, planner) as views:
        planner.add(PythonCommand(kernel.python, views[: len(kernel.inputs)], views[len(kernel.inputs) :]))


@contextmanager
def _plain_operands(kernel: CustomKernel, planner: Planner[Any]) -> Iterator[list[View]]:
    """Inputs and results, each in C order from the aligned start of its storage. Any other passes through a copy."""

    def copy(planner: Planner[Any], source: View, target: View) -> None:
        planner.run(CopyKernel(source, target))

    inputs = [
        view if _is_plain(view) else planner.prepare("contiguous", view, view.shape, copy) for view in kernel.inputs
    ]
    results = [view if _is_plain(view) else View.empty(view.shape, view.dtype) for view in kernel.results]
    yield inputs + results
    for written, result in zip(results, kernel.results, strict=True):
        if written is not result:
            copy(planner, written, result)


def _is_plain(view: View) -> bool:
    return view.is_contiguous and view.offset == 0


def _c_value(argument: Operand | int | float, views: list[View]) -> dict[str, object]:
    if isinstance(argument, Operand):
        return {"tensor": views[argument.position]}
    is_whole = isinstance(argument, int) or (argument.is_integer() and abs(argument) < 2**63)
    return {"integer": int(argument) if is_whole else 0, "real": float(argument)}
