"""The rows of llama.cpp's table of supported operators, as cases."""

from arm_compute_py.validation.ggml.table import read_cases

__all__ = ["read_cases"]
