"""Inception v3 (Szegedy et al., 2015), without the auxiliary classifier that only training uses."""

from typing import Any

import arm_compute_py as acl
from arm_compute_py.runtime.functions import PoolingLayer
from networks.layers import GLOBAL_AVERAGE, RELU, Layers, Size, join

SHRINK = PoolingLayer("max", size=3, stride=2)
SMOOTH = PoolingLayer("average", size=3, padding=1, count_padding=True)
ROW, COLUMN = (1, 7), (7, 1)


def inception_v3(stream: acl.SubStream, layers: Layers) -> None:
    unit(stream, layers, "Conv2d_1a_3x3", 32, 3, stride=2, padding=0)
    unit(stream, layers, "Conv2d_2a_3x3", 32, 3, padding=0)
    unit(stream, layers, "Conv2d_2b_3x3", 64, 3) << SHRINK
    unit(stream, layers, "Conv2d_3b_1x1", 80)
    unit(stream, layers, "Conv2d_4a_3x3", 192, 3, padding=0) << SHRINK
    for label, pooled in {"5b": 32, "5c": 64, "5d": 64}.items():
        Module(stream, layers, label).square(pooled)
    Module(stream, layers, "6a").first_reduction()
    for label, inner in {"6b": 128, "6c": 160, "6d": 160, "6e": 192}.items():
        Module(stream, layers, label).factorized(inner)
    Module(stream, layers, "7a").second_reduction()
    for label in ("7b", "7c"):
        Module(stream, layers, label).forked()
    layers.connect(stream << GLOBAL_AVERAGE, "fc", 1000)


def unit(
    stream: acl.SubStream, layers: Layers, name: str, channels: int, size: Size = 1, **options: Any
) -> acl.SubStream:
    return layers.convolve(stream, f"{name}.conv", channels, size, norm=f"{name}.bn", epsilon=1e-3, **options) << RELU


class Module:
    """Branches that start at a stream's tail, and are joined to continue it."""

    def __init__(self, stream: acl.SubStream, layers: Layers, label: str) -> None:
        self.stream, self.layers, self.prefix = stream, layers, f"Mixed_{label}.branch"

    def square(self, pooled: int) -> None:
        direct = self.branch("1x1", (64, 1))
        wide = self.branch("5x5", (48, 1), (64, 5))
        deep = self.branch("3x3dbl", (64, 1), (96, 3), (96, 3))
        join(self.stream, direct, wide, deep, self.pooled(pooled))

    def first_reduction(self) -> None:
        direct = self.branch("3x3", (384, 3), shrinks=True)
        deep = self.branch("3x3dbl", (64, 1), (96, 3), (96, 3), shrinks=True)
        join(self.stream, direct, deep, acl.SubStream(self.stream) << SHRINK)

    def factorized(self, inner: int) -> None:
        direct = self.branch("1x1", (192, 1))
        once = self.branch("7x7", (inner, 1), (inner, ROW), (192, COLUMN))
        twice = self.branch("7x7dbl", (inner, 1), (inner, COLUMN), (inner, ROW), (inner, COLUMN), (192, ROW))
        join(self.stream, direct, once, twice, self.pooled(192))

    def second_reduction(self) -> None:
        direct = self.branch("3x3", (192, 1), (320, 3), shrinks=True)
        deep = self.branch("7x7x3", (192, 1), (192, ROW), (192, COLUMN), (192, 3), shrinks=True)
        join(self.stream, direct, deep, acl.SubStream(self.stream) << SHRINK)

    def forked(self) -> None:
        direct = self.branch("1x1", (320, 1))
        once = self.fork(self.branch("3x3_1", (384, 1)), "3x3_2")
        twice = self.fork(self.branch("3x3dbl", (448, 1), (384, 3)), "3x3dbl_3")
        join(self.stream, direct, *once, *twice, self.pooled(192))

    def branch(self, name: str, *steps: tuple[int, Size], shrinks: bool = False) -> acl.SubStream:
        """Each step is a unit's channels and size. With `shrinks`, the last halves the picture."""
        branch = acl.SubStream(self.stream)
        for number, (channels, size) in enumerate(steps, start=1):
            suffix = f"_{number}" if len(steps) > 1 else ""
            options = {"stride": 2, "padding": 0} if shrinks and number == len(steps) else {}
            unit(branch, self.layers, f"{self.prefix}{name}{suffix}", channels, size, **options)
        return branch

    def fork(self, branch: acl.SubStream, name: str) -> tuple[acl.SubStream, acl.SubStream]:
        across = unit(acl.SubStream(branch), self.layers, f"{self.prefix}{name}a", 384, (1, 3))
        down = unit(acl.SubStream(branch), self.layers, f"{self.prefix}{name}b", 384, (3, 1))
        return across, down

    def pooled(self, channels: int) -> acl.SubStream:
        return unit(acl.SubStream(self.stream) << SMOOTH, self.layers, f"{self.prefix}_pool", channels)
