"""Language models from GGUF files: a key/value cache, the tokenizer and sampling round an ordinary graph."""

from arm_compute_py.llm.model import LanguageModel
from arm_compute_py.llm.sampling import Sampler
from arm_compute_py.llm.tokenizer import Tokenizer

__all__ = ["LanguageModel", "Sampler", "Tokenizer"]
