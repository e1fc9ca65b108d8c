"""A profile as one HTML page, which has no script and loads nothing."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, tostring

from arm_compute_py.graph.profiling import LayerProfile, Profile, charts
from arm_compute_py.graph.profiling.charts import in_bytes
from arm_compute_py.graph.profiling.markup import tag

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
COLUMNS = ("#", "Layer", "Kernels", "Precision", "ms", "Of the time", "GOP/s", "GB/s", "Of the limit")
ABOUT_TIMELINE = """A wide, low bar has the most to gain. Point at a layer for its figures, or click for its row.
Winograd and skipping zeros do less work than is counted, so they can pass the limit."""
STYLE = """
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2430; --faint: #5d6878; --rule: #e3e7ed; --panel: #f4f6f9;
  --compute: #7fb0ea; --bandwidth: #f2b661; --block: #86ccb4; --chosen: #fff3c4; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14181f; --ink: #e6eaf0; --faint: #9aa6b6; --rule: #2a313c; --panel: #1d232c; --chosen: #4a4018; }
}
body { max-width: 1100px; margin: 32px auto; padding: 0 20px; font: 15px/1.45 system-ui, sans-serif;
  background: var(--paper); color: var(--ink); }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere; }
h2 { margin: 34px 0 0; font-size: 18px; }
p { margin: 4px 0 10px; color: var(--faint); }
dl { display: flex; flex-wrap: wrap; gap: 12px; margin: 18px 0; }
dl div { flex: 1; padding: 10px 14px; border-radius: 8px; background: var(--panel); white-space: nowrap; }
dt, th, small { font-size: 13px; font-weight: normal; color: var(--faint); }
dd { margin: 0; font-size: 21px; font-weight: 600; }
svg { width: 100%; font-size: 12px; fill: var(--faint); }
line { pointer-events: none; }
.grid { stroke: var(--rule); }
.roof, .limit { stroke: var(--ink); stroke-width: 1.3; }
.limit { stroke-dasharray: 5 4; }
.compute { --colour: var(--compute); }
.bandwidth { --colour: var(--bandwidth); }
.block { --colour: var(--block); }
.column { --colour: transparent; }
rect, circle { fill: var(--colour); }
circle { fill-opacity: 0.85; }
.outlined:not(.column) { stroke: var(--paper); }
.mark:hover :is(rect, circle):not(.column) { stroke: var(--ink); }
.caption { fill: #1c2430; font: 11px monospace; }
.key { margin-right: 18px; }
.key::before { content: ""; display: inline-block; width: 11px; height: 11px; margin-right: 6px;
  background: var(--colour); }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th { position: sticky; top: 0; background: var(--paper); }
th, td { padding: 5px 8px; border-bottom: 1px solid var(--rule); text-align: right; white-space: nowrap; }
:is(th, td):is(:nth-child(2), :nth-child(3)) { text-align: left; white-space: normal; overflow-wrap: anywhere; }
td:nth-child(3) { min-width: 210px; }
td.share { background: linear-gradient(var(--colour), var(--colour)) left bottom 3px / var(--share) 3px no-repeat; }
small { display: block; }
tr { scroll-margin-top: 40vh; }
tr:target { background: var(--chosen); }
"""


def page(profile: Profile, title: str) -> bytes:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=POLICY),
        tag("title", text=title),
        tag("style", text=STYLE),
    )
    setting = tag("p", text=f"On {profile.device}. Times are the medians of {profile.runs} runs.")
    body = tag("body", tag("h1", text=title), setting, _totals(profile), *_sections(profile))
    return f"<!DOCTYPE html>\n{tostring(tag('html', head, body, lang='en'), 'unicode', method='html')}\n".encode()


def _totals(profile: Profile) -> Element:
    operations, total = sum(layer.operations for layer in profile.layers), profile.milliseconds or 1
    totals = {
        "Time": f"{profile.milliseconds:,.3f} ms",
        "Operations": f"{operations / 1e9:,.3g} GOP",
        "Rate": f"{operations / total / 1e6:,.1f} GOP/s",
    }
    if profile.memory:
        totals |= {
            "Packed weights": in_bytes(profile.memory.weight_bytes),
            "Arena": in_bytes(profile.memory.arena_bytes),
        }
    return tag("dl", *(tag("div", tag("dt", text=name), tag("dd", text=value)) for name, value in totals.items()))


def _sections(profile: Profile) -> Iterator[Element]:
    yield tag("h2", text="Timeline")
    yield tag("p", text=ABOUT_TIMELINE)
    yield tag("p", *(_key(profile, bound) for bound in ("compute", "bandwidth")))
    yield charts.timeline(profile)

    yield tag("h2", text="Roofline")
    if (roofline := charts.roofline(profile)) is None:
        yield tag("p", text="No layer has a convolution or a matrix product.")
    else:
        yield tag("p", text="The layers that have products, and the measured limits. A dot's area is its time.")
        yield roofline

    yield tag("h2", text="Memory plan")
    if not (profile.memory and profile.memory.arena_bytes):
        yield tag("p", text="The plan has no intermediate tensors.")
    else:
        apart = in_bytes(sum(block.bytes for block in profile.memory.blocks))
        about = f"Each box is an intermediate, from its writer to its last reader. Apart they would take {apart}"
        yield tag("p", text=f"{about}, and they share {in_bytes(profile.memory.arena_bytes)}.")
        yield charts.memory_plan(profile.memory)

    yield tag("h2", text="Layers, slowest first")
    slowest = sorted(enumerate(profile.layers), key=lambda entry: -entry[1].milliseconds)
    rows = (_row(index, layer, profile.milliseconds or 1, slowest[0][1].milliseconds or 1) for index, layer in slowest)
    yield tag("table", tag("thead", tag("tr", *(tag("th", text=name) for name in COLUMNS))), tag("tbody", *rows))


def _key(profile: Profile, bound: str) -> Element:
    share = sum(layer.milliseconds for layer in profile.layers if layer.bound == bound) / (profile.milliseconds or 1)
    return tag("span", text=f"bound by {bound}: {share:.0%} of the time", kind=f"key {bound}")


def _row(index: int, layer: LayerProfile, total: float, longest: float) -> Element:
    def rate(count: int) -> str:
        return f"{count / layer.milliseconds / 1e6:,.1f}" if count and layer.milliseconds else ""

    bar = {"kind": f"share {layer.bound}", "style": f"--share: {layer.milliseconds / longest:.0%}"}
    return tag(
        "tr",
        tag("td", text=index + 1),
        tag("td", text=layer.name),
        tag("td", *([tag("small", text=layer.note)] if layer.note else []), text=", ".join(layer.variants)),
        tag("td", text=layer.precision),
        tag("td", text=f"{layer.milliseconds:.3f}"),
        tag("td", text=f"{layer.milliseconds / total:.1%}", **bar),
        tag("td", text=rate(layer.operations)),
        tag("td", text=rate(layer.bytes)),
        tag("td", text=f"{layer.share_of_limit:.0%} {layer.bound}"),
        id=f"layer-{index}",
    )
