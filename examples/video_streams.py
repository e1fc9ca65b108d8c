"""Runs a network on four live video streams, on the CPU and OpenCL at once, and reports latency and memory.

Each stream keeps only its newest frame, and each device takes the next as soon as it is free. So neither waits while
there is work, and under too much load frames are dropped while the latency stays bounded.
"""

import argparse
import itertools
import resource
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import arm_compute_py as acl
from arm_compute_py.core.errors import import_extra, naming
from arm_compute_py.graph.importers import read_graph
from arm_compute_py.runtime.functions import PreprocessLayer
from arm_compute_py.tools.model_options import add_input_shape_option, input_shapes_from
from arm_compute_py.tools.options import positive_integer
from arm_compute_py.tools.printing import print_table
from networks import NETWORKS
from networks.layers import Layers

STREAMS = 4
GENERATED_SHAPE = (720, 1280, 3)
READ_TIMEOUT_SECONDS = 5


class Frame(NamedTuple):
    stream: int
    captured: float
    pixels: Callable[[], np.ndarray]
    """Converts it to RGB, which a dropped frame is spared."""


class Result(NamedTuple):
    stream: int
    target: str
    latency: float
    busy: float
    best_class: int


class NewestFrames:
    """At most one frame for each stream. Streams are served in the order in which they began to wait."""

    def __init__(self, max_age: float) -> None:
        self.captured: Counter[int] = Counter()
        self.is_closed = False
        self._max_age = max_age
        self._waiting: dict[int, Frame] = {}
        self._changed = threading.Condition()

    def put(self, frame: Frame) -> None:
        with self._changed:
            self.captured[frame.stream] += 1
            self._waiting[frame.stream] = frame
            self._changed.notify()

    def take(self) -> Frame | None:
        """Waits for a fresh one. None once it is closed."""
        with self._changed:
            while self._changed.wait_for(lambda: self._waiting or self.is_closed) and not self.is_closed:
                frame = self._waiting.pop(next(iter(self._waiting)))
                if time.monotonic() - frame.captured <= self._max_age:
                    return frame
        return None

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()


class Source(NamedTuple):
    name: str
    frames: Iterator[Callable[[], np.ndarray]]
    rate: float | None
    """Frames a second. A camera or a network stream sets its own pace."""


def generated_source(stream: int, rate: float) -> Source:
    """Noise that scrolls."""
    height, width, colours = GENERATED_SHAPE
    noise = np.random.default_rng(stream).integers(256, size=(2 * height, width, colours), dtype=np.uint8)
    tops = itertools.cycle(range(0, height, 8))
    return Source("generated", (noise[top : top + height].view for top in tops), rate)


def video_source(name: str) -> Source:
    """A file, which plays in a loop, a camera such as /dev/video0, or a stream's URL."""
    av = import_extra("av", "video")
    is_camera = name.startswith("/dev/")
    is_live = is_camera or "://" in name

    def open_video() -> Any:
        return av.open(name, format="v4l2" if is_camera else None, timeout=READ_TIMEOUT_SECONDS)

    @contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise acl.Error(f"{name}: cannot be read as a video: {error.strerror}") from error

    def frames(video: Any) -> Iterator[Callable[[], np.ndarray]]:
        while True:
            frame = None
            with reading(), video:
                for frame in video.decode(video=0):
                    yield partial(frame.to_ndarray, format="rgb24")
                if is_live or frame is None:
                    return
                video = open_video()

    with reading():
        video = open_video()
    if not video.streams.video:
        raise acl.Error(f"{name}: has no video")
    return Source(name, frames(video), None if is_live else float(video.streams.video[0].guessed_rate or 25))


def capture(stream: int, source: Source, newest: NewestFrames) -> None:
    due = time.monotonic()
    for pixels in source.frames:
        if newest.is_closed:
            return
        newest.put(Frame(stream, time.monotonic(), pixels))
        if source.rate:
            due = max(due + 1 / source.rate, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))


class Device:
    """Resizes, normalizes and classifies a frame. Only the frame and the scores cross to and from the device."""

    def __init__(self, network: acl.Network) -> None:
        [info, *others] = network.inputs.values()
        if others or info.dtype != np.float32 or len(info.shape) != 4 or not info.is_static:
            raise acl.Error(f"takes {network.inputs}, expected one float32 batch of pictures of a fixed shape")
        layout, size = ("NHWC", info.shape[1:3]) if info.shape[3] == 3 else ("NCHW", info.shape[2:])
        imagenet = acl.Preprocess.imagenet()
        self._prepare = PreprocessLayer(size=size, layout=layout, mean=imagenet.mean, std=imagenet.std, antialias=False)
        self._network = network
        self.context = network.context

    def classify(self, pixels: np.ndarray) -> int:
        x = self._prepare(acl.Tensor(pixels[None]), context=self.context)
        return int(next(iter(self._network.run(x).values())).numpy().argmax())

    def serve(self, newest: NewestFrames, results: list[Result]) -> None:
        while frame := newest.take():
            start = time.monotonic()
            best_class = self.classify(frame.pixels())
            end = time.monotonic()
            results.append(Result(frame.stream, self.context.target, end - frame.captured, end - start, best_class))


def run(
    sources: list[Source], devices: list[Device], newest: NewestFrames, results: list[Result], seconds: float
) -> None:
    for source in sources:  # so that planning and building programs hold up no frame
        if (first := next(source.frames, None)) is None:
            raise acl.Error(f"{source.name}: has no frames")
        for device in devices:
            device.classify(first())
    with ThreadPoolExecutor(len(sources) + len(devices)) as threads:
        jobs = [threads.submit(device.serve, newest, results) for device in devices]
        jobs += [threads.submit(capture, stream, source, newest) for stream, source in enumerate(sources)]
        try:
            wait(jobs, seconds, FIRST_EXCEPTION)
        finally:
            newest.close()
    for job in jobs:
        job.result()


def percentiles(results: list[Result]) -> list[str]:
    latencies = [1e3 * result.latency for result in results]
    return [f"{np.percentile(latencies, rank):.1f}" if latencies else "-" for rank in (50, 99)]


def report(
    sources: list[Source], devices: list[Device], captured: Counter[int], results: list[Result], seconds: float
) -> None:
    rows: list[Any] = [("stream", "captured", "dropped", "p50 ms", "p99 ms", "last class")]
    for stream, source in enumerate(sources):
        own = [result for result in results if result.stream == stream]
        last_class = own[-1].best_class if own else "-"
        rows.append((source.name, captured[stream], captured[stream] - len(own), *percentiles(own), last_class))
    print_table([*rows, ("all", captured.total(), captured.total() - len(results), *percentiles(results), "")])
    print()
    rows = [("device", "frames", "busy", "p50 ms", "p99 ms")]
    for device in devices:
        own = [result for result in results if result.target == device.context.target]
        busy = min(sum(result.busy for result in own) / seconds, 1)
        rows.append((device.context.backend, len(own), f"{busy:.0%}", *percentiles(own)))
    print_table(rows)
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"\npeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20:.0f} MiB on the host")


def parse_arguments(argv: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", help=f"files, cameras or URLs (default: {STREAMS} generated streams)")
    parser.add_argument("--model", help="an ImageNet classifier (default: ResNet-50 with seeded weights)")
    add_input_shape_option(parser)
    parser.add_argument("--targets", nargs="+", default=["cpu", "opencl"], help="(default: cpu opencl)")
    parser.add_argument("--threads", type=positive_integer, metavar="N", help="of the CPU's network")
    parser.add_argument("--seconds", type=positive_integer, default=10, help="(default: 10)")
    parser.add_argument("--rate", type=positive_integer, default=30, metavar="FPS", help="if generated (default: 30)")
    parser.add_argument("--max-age", type=positive_integer, default=100, metavar="MS", help="of a frame that is begun")
    return parser.parse_args(argv)


def main(arguments: argparse.Namespace) -> None:
    sources = list(map(video_source, arguments.videos)) or [generated_source(n, arguments.rate) for n in range(STREAMS)]
    graph = read_graph(arguments.model) if arguments.model else NETWORKS["resnet50"].graph(Layers())
    with naming(arguments.model or "resnet50"):
        options = {"threads": arguments.threads, "input_shapes": input_shapes_from(arguments, graph)}
        devices = [Device(graph.finalize(target=target, **options)) for target in dict.fromkeys(arguments.targets)]
    newest = NewestFrames(arguments.max_age / 1e3)
    results: list[Result] = []
    run(sources, devices, newest, results, arguments.seconds)
    report(sources, devices, newest.captured, results, arguments.seconds)


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except acl.Error as error:
        sys.exit(f"error: {error}")
