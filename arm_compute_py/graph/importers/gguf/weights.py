"""A file's tensors as constants, which take no memory once they are packed."""

from collections.abc import Sequence
from dataclasses import replace

from arm_compute_py.core.block_formats import block_format
from arm_compute_py.core.data_types import FLOAT32, Array
from arm_compute_py.core.errors import Error
from arm_compute_py.core.stored import StoredConstant
from arm_compute_py.core.tensor_info import Shape, TensorInfo
from arm_compute_py.core.view import View
from arm_compute_py.graph.importers.gguf.file import GgufFile, StoredTensor


class Weights:
    """Hands out tensors by name and shape, and knows which nobody has taken."""

    def __init__(self, file: GgufFile) -> None:
        self._file = file
        self._unused = dict(file.tensors)

    def __contains__(self, name: str) -> bool:
        return name in self._file.tensors

    def stored(self, name: str, shape: Shape | None = None) -> StoredTensor:
        if name not in self:
            raise Error(f"the tensor {name!r} is missing")
        tensor = self._file.tensors[name]
        if shape is not None and tensor.info.shape != shape:
            raise Error(f"the tensor {name!r} has shape {tensor.info.shape}, expected {shape}")
        self._unused.pop(name, None)
        return tensor

    def vector(self, name: str, length: int) -> Array:
        tensor = self.stored(name, (length,))
        if block_format(tensor.info.dtype):
            raise Error(f"the tensor {name!r} is {tensor.info}, expected floats")
        return self._file.contents.read(tensor.run).view(tensor.info.dtype).astype(FLOAT32)

    def matrix(self, parts: Sequence[StoredTensor]) -> View:
        """Parts of one type and one width, each under the one before."""
        rows = sum(part.info.static_shape[0] for part in parts)
        layout = View.of_info(TensorInfo((rows, parts[0].info.shape[1]), parts[0].info.dtype))
        return replace(layout, storage=StoredConstant(self._file.contents, [part.run for part in parts], layout.dtype))

    def require_all_used(self) -> None:
        """Any other would change the results in a way that we do not know."""
        if self._unused:
            raise Error(f"the tensor {next(iter(self._unused))!r:.80} has no place in the architecture")
