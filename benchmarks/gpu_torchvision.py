"""Times torchvision's networks on an NVIDIA GPU, through OpenCL and through eager PyTorch with cuDNN, in float32.

The defaults are networks that the cost rules were not fitted on. Times are in milliseconds at batch 1, with seeded
weights and the data on the device.
"""

import argparse
import tempfile
from pathlib import Path

import torch
import torchvision
from gpu_common import checked_error, milliseconds
from tables import print_heading, print_row

import arm_compute_py as acl

NETWORKS = ["efficientnet_b0", "regnet_y_400mf", "shufflenet_v2_x1_0", "resnext50_32x4d", "convnext_tiny"]


@torch.no_grad()
def race(name: str, folder: Path, context: acl.Context) -> None:
    torch.manual_seed(0)
    model, x = torchvision.models.get_model(name).eval(), torch.randn(1, 3, 224, 224)
    (folder / name).mkdir(parents=True, exist_ok=True)
    torch.onnx.export(model, (x,), path := folder / name / "model.onnx", dynamo=False)
    network = acl.load(path, context=context)
    tensor = acl.Tensor(x.numpy()).to(context)
    error = checked_error(name, network.run(tensor).values(), [model(x).numpy()])
    ours = milliseconds(lambda: network.run(tensor), context.backend.driver.queue.finish)

    model, x = model.cuda(), x.cuda()
    eager = milliseconds(lambda: model(x), torch.cuda.synchronize)
    print_row(name, ours, eager, eager / ours, error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=NETWORKS)
    parser.add_argument("--keep", type=Path, help="a folder for the exported models, as NAME/model.onnx")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    context = acl.Context("opencl:nvidia", tuner_file=False)
    print_heading("Network", "Ours", "Eager", "Eager / ours", "Error")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.networks:
            race(name, options.keep or Path(scratch), context)


if __name__ == "__main__":
    main()
