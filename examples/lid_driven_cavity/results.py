"""A sweep's table and its picture."""

import csv
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cavity import PRECISIONS
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import arm_compute_py as acl
from arm_compute_py.core.files import write_atomically

BOOLEANS = {"true": True, "false": False}


class Result(NamedTuple):
    size: int
    work_group_x: int
    precision: str
    simplified: bool
    aligned: bool
    mlups: float


def write_results(path: Path, results: Iterable[Result]) -> None:
    write_atomically(path, "".join(f"{','.join(map(str, row))}\n" for row in [Result._fields, *results]).encode())


def read_results(path: Path) -> list[Result]:
    try:
        lines = path.read_text("utf-8-sig").lower().replace(" ", "").split()
        return [_parsed(row) for row in csv.DictReader(lines, restval="")]
    except (KeyError, ValueError, csv.Error) as error:
        raise acl.Error(f"{path}: {error!r}, expected a CSV table of {', '.join(Result._fields)}") from error


def _parsed(row: dict[str, str]) -> Result:
    size, group, precision, simplified, aligned, mlups = (row[name] for name in Result._fields)
    if precision not in PRECISIONS:
        raise KeyError(precision)
    return Result(int(size), int(group), precision, BOOLEANS[simplified], BOOLEANS[aligned], float(mlups))


def draw(results: Sequence[Result], others: Sequence[Result], device: str) -> Figure:
    figure = Figure((10, 4), layout="constrained")
    figure.suptitle(device, parse_math=False)
    by_size, by_group = figure.subplots(1, 2)
    largest = max(result.size for result in results)
    for (colour, precision), simplified in itertools.product(zip(("C0", "C1"), PRECISIONS, strict=True), (True, False)):
        ours = [result for result in results if (result.precision, result.simplified) == (precision, simplified)]
        aligned = [result for result in ours if result.aligned]
        style = {"color": colour, "linestyle": "-" if simplified else "--", "marker": "."}
        _plot_best(by_size, "size", aligned, f"{precision}, {'simplified' if simplified else 'plain'}", **style)
        _plot_best(by_group, "work_group_x", [result for result in aligned if result.size == largest], "", **style)
        if simplified:
            unaligned = [result for result in ours if not result.aligned]
            _plot_best(by_size, "size", unaligned, f"{precision}, unaligned", color=colour, linestyle="", marker="x")
            theirs = [result for result in others if result.precision == precision]
            _plot_best(by_size, "size", theirs, f"{precision}, other sweep's best", color=colour, linestyle=":")
    by_size.set(title="With the best work-group", xlabel="cells along a side", ylabel="MLUPS", yscale="log")
    by_group.set(title=f"On {largest} x {largest} cells", xlabel="work-group size", ylabel="MLUPS", ylim=0)
    for axes in (by_size, by_group):
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", fontsize="small")
    return figure


def _plot_best(axes: Axes, column: str, results: Sequence[Result], label: str, **style: Any) -> None:
    """The fastest result for each value of the column."""
    best = {getattr(result, column): result.mlups for result in sorted(results, key=lambda result: result.mlups)}
    if best:
        axes.plot(sorted(best), [best[value] for value in sorted(best)], label=label, **style)
