"""Times MiniLM on an NVIDIA GPU, through OpenCL and through eager PyTorch, in milliseconds for 128 tokens a sentence.

PyTorch runs the same architecture from `transformers`, with seeded weights. ONNX Runtime checks our outputs.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import transformers
from gpu_common import TOLERANCES, checked_error, milliseconds
from tables import print_heading, print_row

import arm_compute_py as acl

TOKENS = 128
ARCHITECTURE = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}


@torch.inference_mode()
def race(path: Path, batch: int, precision: str, context: acl.Context) -> None:
    ids = np.random.default_rng(0).integers(2000, 12000, (batch, TOKENS))
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    expected = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, feeds)
    tensors = {name: acl.Tensor(array).to(context) for name, array in feeds.items()}
    run = partial(acl.load(path, context=context, precision=precision).run, tensors)
    error = checked_error(str(path), run().values(), expected, TOLERANCES[precision])
    ours = milliseconds(run, context.backend.driver.queue.finish)

    torch.manual_seed(0)
    rival = transformers.BertModel(transformers.BertConfig(**ARCHITECTURE), add_pooling_layer=False)
    rival = rival.to("cuda", torch.float16 if precision == "fp16" else torch.float32).eval()
    on_cuda = {name: torch.from_numpy(array).cuda() for name, array in feeds.items()}
    eager = milliseconds(partial(rival, **on_cuda), torch.cuda.synchronize)
    print_row(precision, batch, ours, eager, eager / ours, error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="all-MiniLM-L6-v2 as ONNX")
    model = parser.parse_args().model
    onnxruntime.disable_telemetry_events()
    context = acl.Context("opencl:nvidia", tuner_file=False)
    print_heading("Precision", "Batch", "Ours", "Eager", "Eager / ours", "Error")
    for precision in TOLERANCES:
        for batch in (1, 32):
            race(model, batch, precision, context)


if __name__ == "__main__":
    main()
