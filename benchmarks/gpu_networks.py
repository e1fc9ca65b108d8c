"""Times ONNX networks on an NVIDIA GPU, through OpenCL and through PyTorch with cuDNN, in float32.

ONNX Runtime on the CPU checks the outputs of both. Times are in milliseconds, with the data on the device unless the
column says NumPy. "Registers" is the style of kernel that an embedded GPU gets, with no local memory.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from gpu_common import checked_error, milliseconds, print_heading, print_row
from gpu_torch_model import TorchModel

import arm_compute_py as acl


def race(path: Path, batch: int, context: acl.Context, embedded: acl.Context) -> None:
    oracle = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    [port] = oracle.get_inputs()
    x = np.random.default_rng(0).standard_normal((batch, *port.shape[1:]), np.float32)
    each_image = [oracle.run(None, {port.name: image[None]}) for image in x]
    expected = [np.concatenate(parts) for parts in zip(*each_image, strict=True)]

    tensor, finish = acl.Tensor(x).to(context), context.backend.driver.queue.finish
    network, in_registers = (
        acl.load(path, context=chosen, input_shapes={port.name: x.shape}) for chosen in (context, embedded)
    )
    error = max(checked_error(str(path), ours.run(tensor).values(), expected) for ours in (network, in_registers))
    on_device = milliseconds(lambda: network.run(tensor), finish)
    from_numpy = milliseconds(lambda: network.run(x), finish)
    registers = milliseconds(lambda: in_registers.run(tensor), finish)

    rival, on_cuda = TorchModel(path), torch.from_numpy(x).cuda()
    eager = milliseconds(lambda: rival(on_cuda), torch.cuda.synchronize)
    graph, outputs = rival.captured(on_cuda)
    replayed = milliseconds(graph.replay, torch.cuda.synchronize)
    checked_error(f"PyTorch's {path}", [output.cpu() for output in outputs], expected)
    print_row(path.parent.name, batch, on_device, eager, replayed, replayed / on_device, from_numpy, registers, error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="files such as NAME/model.onnx, each with one input")
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    options = parser.parse_args()
    onnxruntime.disable_telemetry_events()

    context, embedded = acl.Context("opencl:nvidia"), acl.Context("opencl:nvidia")
    embedded.backend.device = replace(embedded.backend.device, local_memory_bytes=0, has_fast_local_memory=False)
    print(f"{context.backend}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}\n")
    print_heading("Network", "Batch", "Ours", "Eager", "CUDA graph", "Graph / ours", "NumPy", "Registers", "Error")
    for batch in options.batches:
        for path in options.models:
            race(path, batch, context, embedded)


if __name__ == "__main__":
    main()
