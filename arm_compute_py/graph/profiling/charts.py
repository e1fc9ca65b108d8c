"""A profile's charts. A layer's mark has its figures as a tooltip, and links to its row of the table."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from arm_compute_py.graph.profiling import LayerProfile, Profile
from arm_compute_py.graph.profiling.markup import Axis, Chart, tag
from arm_compute_py.graph.profiling.memory_plan import MemoryPlan

GIGA = 1e9
# A layer that skips work can pass the limit by far.
HIGHEST_PERCENTAGE = 300


def timeline(profile: Profile) -> Element:
    heights = [min(100 * layer.share_of_limit, HIGHEST_PERCENTAGE) for layer in profile.layers]
    across = Axis("milliseconds", 0, profile.milliseconds or 1)
    chart = Chart("Timeline", across, Axis("% of the device's limit", 0, 1.05 * max([100, *heights])), 300)
    start = 0.0
    for index, (layer, height) in enumerate(zip(profile.layers, heights, strict=True)):
        span = start, start + layer.milliseconds
        column = chart.box(span, (0, chart.up.high), "column")[0]
        bar = chart.box(span, (0, height), layer.bound, f"{index + 1} {layer.name}", str(index + 1))
        chart.add(_mark(index, layer, [column, *bar]))
        start = span[1]
    chart.line((0, 100), (across.high, 100), "limit")
    return chart.svg


def roofline(profile: Profile) -> Element | None:
    """None if no layer has a product."""
    points = [
        (layer.operations / layer.bytes, layer.operations / layer.milliseconds * 1e3 / GIGA, index)
        for index, layer in enumerate(profile.layers)
        if layer.operations and layer.bytes and layer.milliseconds
    ]
    if not points:
        return None
    intensities, rates, _ = zip(*points, strict=True)
    peaks = {name: rate / GIGA for name, rate in profile.operations_per_second.items()}
    bandwidths = sorted((rate / GIGA, size) for size, rate in profile.bytes_per_second.items())
    peak, slowest, fastest = max(peaks.values()), bandwidths[0][0], bandwidths[-1][0]
    across = Axis.logarithmic("operations a byte", *intensities, peak / fastest / 3, 3 * peak / slowest)
    up = Axis.logarithmic("GOP/s", *rates, *peaks.values(), slowest * across.low)
    chart = Chart("Roofline", across, up, 400)

    for name, rate in peaks.items():
        chart.line((max(rate / fastest, across.low), rate), (across.high, rate), "roof")
        label = f"{name}: {rate:,.0f} GOP/s"
        chart.add(tag("text", text=label, x=chart.x(across.high) - 4, y=chart.y(rate) - 6, text_anchor="end"))
    for (rate, size), shift in {bandwidths[0]: 16, bandwidths[-1]: -7}.items():
        start, end = (across.low, rate * across.low), (peak / rate, peak)
        chart.line(start, end, "roof")
        (left, bottom), (right, top) = ((chart.x(x), chart.y(y)) for x, y in (start, end))
        turn = f"translate({left:.1f} {bottom:.1f}) rotate({math.degrees(math.atan2(top - bottom, right - left)):.1f})"
        chart.add(tag("text", text=f"{rate:,.0f} GB/s over {in_bytes(size)}", x=14, y=shift, transform=turn))

    longest = max(profile.layers[index].milliseconds for *_, index in points)
    for intensity, rate, index in sorted(points, key=lambda point: -profile.layers[point[2]].milliseconds):
        layer = profile.layers[index]
        radius = max(11 * math.sqrt(layer.milliseconds / longest), 2.5)
        dot = tag("circle", cx=chart.x(intensity), cy=chart.y(rate), r=radius, kind=f"{layer.bound} outlined")
        chart.add(_mark(index, layer, [dot]))
    return chart.svg


def memory_plan(memory: MemoryPlan) -> Element:
    unit, name = (2**20, "MiB") if memory.arena_bytes >= 2**20 else (2**10, "KiB")
    up = Axis(f"offset in the arena, {name}", 0, memory.arena_bytes / unit)
    chart = Chart("Memory plan", Axis("commands, in order", 0, memory.commands), up, 360)
    for block in memory.blocks:
        # From the middle of one command to that of another, so that a tensor meets the one that overwrites it.
        lifetime = block.first_command + 0.5, max(block.last_command + 0.5, block.first_command + 0.9)
        extent = block.offset / unit, (block.offset + block.bytes) / unit
        size = in_bytes(block.bytes)
        details = f"{block.layer}\n{size}, from command {block.first_command} to {block.last_command}"
        box = chart.box(lifetime, extent, "block", f"{size} {block.layer}", size)
        chart.add(tag("g", tag("title", text=details), *box, kind="mark"))
    return chart.svg


def in_bytes(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 3)
    return f"{count / 1024**power:,.{min(power, 1)}f} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def _mark(index: int, layer: LayerProfile, shapes: Sequence[Element]) -> Element:
    figures = f"{layer.milliseconds:.3f} ms, {layer.share_of_limit:.0%} of the {layer.bound} limit"
    details = tag("title", text=f"{layer.name}\n{', '.join(layer.variants)}\n{figures}")
    return tag("a", details, *shapes, href=f"#layer-{index}", kind="mark")
