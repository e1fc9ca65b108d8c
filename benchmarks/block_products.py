"""Times products with block and float16 weights beside llama.cpp's kernels, for one row and for many.

    python benchmarks/block_products.py [TYPE ...] [--threads 2] [--rows 1 256] [--alone]

Each figure is for a chain of products whose weights are too many for any cache. With one row it is in GB/s of weights,
and otherwise in Gop/s. llama.cpp comes from llama-cpp-python, and repacks the weights wherever it can.
"""

import argparse
import ctypes
import timeit
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_int64, c_size_t, c_void_p
from importlib.util import find_spec
from pathlib import Path

import gguf
import numpy as np

import arm_compute_py as acl
from arm_compute_py.runtime.functions import Cast, FullyConnectedLayer

TYPES = ("float16", "q8_0", "q6_k", "q5_0", "q5_k", "q4_0", "q4_1", "q4_k", "iq4_nl", "iq4_xs", "q3_k", "q2_k")
IGNORE_MESSAGE = ctypes.CFUNCTYPE(None)(lambda: None)
Run = Callable[[], object]


def ours(matrices: Sequence[np.ndarray], x: np.ndarray, context: acl.Context) -> Run:
    graph = acl.Graph()
    value = graph.input(acl.TensorInfo(x.shape, x.dtype))
    for matrix in matrices:
        value = graph.add(FullyConnectedLayer(), value, graph.constant(acl.Tensor(matrix)))
    graph.output(value, "y")
    network = graph.finalize(context=context)
    return lambda: network.run(x)


class ContextParameters(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("leaves_data_out", c_bool))


class Ggml:
    """Calls the library with arguments that are all pointers or integers, and frees what it made."""

    def __init__(self, threads: int) -> None:
        package = find_spec("llama_cpp")
        if not (package and package.origin):
            raise SystemExit("install llama-cpp-python, or pass --alone")
        self.library = ctypes.CDLL(str(Path(package.origin).with_name("lib") / "libggml-cpu.so"))
        self.library.ggml_log_set(IGNORE_MESSAGE, None)
        self.backend = self.call("ggml_backend_cpu_init")
        self.call("ggml_backend_cpu_set_n_threads", self.backend, threads)
        self.buffers: list[int] = []

    def call(self, name: str, *arguments: int | ContextParameters, returns: type = c_void_p) -> int:
        function = getattr(self.library, name)
        function.restype = returns
        return function(*(c_int64(one) if isinstance(one, int) else one for one in arguments))

    def chain(self, kind: int, matrices: Sequence[np.ndarray], x: np.ndarray, *, repacks: bool = True) -> Run:
        weights, results = (self.call("ggml_init", ContextParameters(1 << 22, None, True)) for _ in range(2))
        value = source = self.call("ggml_new_tensor_2d", results, 0, *x.shape[::-1])
        tensors = [self.call("ggml_new_tensor_2d", weights, kind, *acl.Tensor(one).shape[::-1]) for one in matrices]
        for tensor in tensors:
            value = self.call("ggml_mul_mat", results, tensor, value)
        plain = self.call("ggml_backend_cpu_buffer_type")
        memory = self.call("_Z35ggml_backend_cpu_repack_buffer_typev") if repacks else plain
        for pair in ((weights, memory), (results, plain)):
            self.buffers.append(self.call("ggml_backend_alloc_ctx_tensors_from_buft", *pair))
        if not self.call("ggml_backend_supports_op", self.backend, value, returns=c_bool):
            return self.chain(kind, matrices, x, repacks=False)
        for tensor, array in zip([source, *tensors], [x, *matrices], strict=True):
            self.call("ggml_backend_tensor_set", tensor, array.ctypes.data, 0, array.nbytes)
        graph = self.call("ggml_new_graph", results)
        self.call("ggml_build_forward_expand", graph, value)
        return lambda: self.call("ggml_backend_graph_compute", self.backend, graph)

    def free(self) -> None:
        while self.buffers:
            self.call("ggml_backend_buffer_free", self.buffers.pop())


def best_seconds(run: Run, rows: int) -> float:
    run()
    return min(timeit.repeat(run, number=1, repeat=max(3, 30 // rows)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("types", nargs="*", default=TYPES, metavar="TYPE")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rows", type=int, nargs="+", default=(1, 256))
    parser.add_argument("--widths", type=int, nargs=2, default=(768, 2048), help="products go from one to the other")
    parser.add_argument("--pairs", type=int, default=48, help="of products")
    parser.add_argument("--alone", action="store_true", help="without llama.cpp")
    options = parser.parse_args()

    context = acl.Context(threads=options.threads) if options.target == "cpu" else acl.Context(options.target)
    rng, peer = np.random.default_rng(0), None if options.alone else Ggml(options.threads)
    floats = [rng.normal(0, shape[1] ** -0.5, shape) for shape in (options.widths[::-1], options.widths)]
    for name in options.types:
        matrices = [np.asarray(Cast(name)(matrix.astype(np.float32))) for matrix in floats] * options.pairs
        kind = gguf.GGMLQuantizationType["F16" if name == "float16" else name.upper()]
        for rows in options.rows:
            x = rng.normal(size=(rows, options.widths[0])).astype(np.float32)
            work = sum(one.nbytes if rows == 1 else 2 * rows * floats[0].size for one in matrices) / 1e9
            own = work / best_seconds(ours(matrices, x, context), rows)
            line = f"{name:8} {rows:4} rows: {own:7.1f} {'GB/s ' if rows == 1 else 'Gop/s'}"
            if peer:
                theirs = work / best_seconds(peer.chain(kind, matrices, x), rows)
                line += f"  llama.cpp {theirs:7.1f}  ratio {own / theirs:.2f}"
                peer.free()
            print(line, flush=True)


if __name__ == "__main__":
    main()
