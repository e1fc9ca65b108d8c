"""Times ONNX networks on an NVIDIA GPU, through OpenCL and through PyTorch with cuDNN.

ONNX Runtime on the CPU checks the outputs of both. Times are in milliseconds, with the data on the device unless the
column says NumPy. "Embedded" is the style of kernel that a Mali gets. PyTorch runs in the faster of its two layouts.
"""

import argparse
import statistics
from functools import cache, partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from gpu_common import TOLERANCES, checked_error, embedded_context, milliseconds
from gpu_torch_model import TorchModel
from tables import print_heading, print_row

import arm_compute_py as acl

TORCH_TYPES = {"fp32": torch.float32, "fp16": torch.float16}


@cache
def example(path: Path, batch: int) -> tuple[str, np.ndarray, list[np.ndarray]]:
    """The input's name, an input, and the right outputs."""
    oracle = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    [port] = oracle.get_inputs()
    x = np.random.default_rng(0).standard_normal((batch, *port.shape[1:]), np.float32)
    each_image = [oracle.run(None, {port.name: image[None]}) for image in x]
    return port.name, x, [np.concatenate(parts) for parts in zip(*each_image, strict=True)]


def rival_times(path: Path, batch: int, precision: str) -> tuple[float, float]:
    """Eagerly, and replayed as a CUDA graph. Its input has the type and the layout of its layers already."""
    _, x, expected = example(path, batch)
    eager, replayed = [], []
    for layout in (torch.contiguous_format, torch.channels_last):
        rival = TorchModel(path, TORCH_TYPES[precision], layout)
        on_cuda = torch.from_numpy(x).to("cuda", TORCH_TYPES[precision], memory_format=layout)
        eager.append(milliseconds(partial(rival, on_cuda), torch.cuda.synchronize))
        graph, outputs = rival.captured(on_cuda)
        replayed.append(milliseconds(graph.replay, torch.cuda.synchronize))
        checked_error(f"PyTorch's {path}", [output.cpu() for output in outputs], expected, TOLERANCES[precision])
    return min(eager), min(replayed)


def race(path: Path, batch: int, precision: str, context: acl.Context) -> float:
    name, x, expected = example(path, batch)
    tensor, finish = acl.Tensor(x).to(context), context.backend.driver.queue.finish
    network, embedded = (
        acl.load(path, context=chosen, precision=precision, input_shapes={name: x.shape})
        for chosen in (context, embedded_context(context.target))
    )
    runs = [partial(network.run, tensor), partial(network.run, x), partial(embedded.run, tensor)]
    error = max(checked_error(str(path), run().values(), expected, TOLERANCES[precision]) for run in runs)
    ours, *others = (milliseconds(run, finish) for run in runs)
    eager, replayed = rival_times(path, batch, precision)
    print_row(path.parent.name, batch, ours, eager, replayed, replayed / ours, *others, error)
    return replayed / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="files such as NAME/model.onnx, each with one input")
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--precisions", nargs="+", choices=TORCH_TYPES, default=list(TORCH_TYPES))
    options = parser.parse_args()
    onnxruntime.disable_telemetry_events()

    context = acl.Context("opencl:nvidia", tuner_file=False)
    print(f"{context.backend}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    for precision in options.precisions:
        print(f"\n{precision}\n")
        print_heading("Network", "Batch", "Ours", "Eager", "CUDA graph", "Graph / ours", "NumPy", "Embedded", "Error")
        ratios = {
            batch: [race(path, batch, precision, context) for path in options.models] for batch in options.batches
        }
        for batch, values in ratios.items():
            print(f"\nAt batch {batch}, the ratios' geometric mean is {statistics.geometric_mean(values):.2f}.")


if __name__ == "__main__":
    main()
