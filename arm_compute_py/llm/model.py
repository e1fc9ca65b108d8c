"""A decoder with its cache."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np

from arm_compute_py.core.data_types import INT32, Array
from arm_compute_py.core.errors import Error, naming
from arm_compute_py.graph.hub import local_file
from arm_compute_py.graph.importers.gguf import Architecture, Decoder, GgufFile
from arm_compute_py.graph.network import Network
from arm_compute_py.graph.nodes import Model
from arm_compute_py.llm.chat import ChatTemplate
from arm_compute_py.llm.checks import checked_ids, require_count
from arm_compute_py.llm.sampling import Sampler
from arm_compute_py.llm.tokenizer import Tokenizer
from arm_compute_py.runtime.context import Context
from arm_compute_py.runtime.layer import Layer
from arm_compute_py.runtime.locks import ProcessLock
from arm_compute_py.runtime.tensor import Tensor

DEFAULT_CONTEXT_LENGTH = 8192
# The numbers of tokens that there are plans for. Each is made when it is first needed.
RUN_LENGTHS = (256, 64, 16, 4, 1)
# Reading the weights once takes about as long as the arithmetic of this many tokens.
RUN_OVERHEAD = 8


class LanguageModel:
    """A GGUF file of the llama, qwen2 or qwen3 architecture, and one sequence of tokens that it has seen.

    Args:
        path: The file, or one on the Hugging Face Hub, as "hf://OWNER/REPOSITORY/FILE".
        target: "cpu" or "opencl". With `threads`, it is shorthand for `context`.
        context_length: The most tokens in a sequence. By default it is the file's, but no more than 8,192.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        target: str | None = None,
        threads: int | None = None,
        context: Context | None = None,
        context_length: int | None = None,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise Error(f"path is {path!r:.60}, expected the path of a GGUF file")
        if target == "auto":
            raise Error("target is 'auto', expected 'cpu' or 'opencl' for a language model")
        self.path = path
        with naming(path):
            self._file = GgufFile(local_file(path, [".gguf"]))
            self.architecture = Architecture.read(self._file)
            trained = self.architecture.context_length
            self.context_length = min(trained, DEFAULT_CONTEXT_LENGTH) if context_length is None else context_length
            require_count("context_length", self.context_length, 1, trained)
            decoder = Decoder(self._file, self.architecture, self.context_length)
            self.vocabulary_size, self._embeddings, graph = decoder.vocabulary_size, decoder.embeddings, decoder.graph
            # Not by `finalize`, which would keep the file's weights in memory beside the packed ones.
            model = Model(graph.inputs, graph.nodes, graph.outputs)
            self._network = Network(model, graph.resized_inputs({}), target=target, threads=threads, context=context)
            self.context = self._network.context
            with naming(f"the cache for a context_length of {self.context_length:,}"):
                cache = Tensor.allocate(self._network.inputs["cache"], context=self.context)
            # Plain arrays take the shortest way to native code.
            self._cache = cache.data if isinstance(cache.data, np.ndarray) else cache
            self._runners: dict[int, Layer] = {}
            self._runner(1)
        self._tokens: list[int] = []
        self._lock = ProcessLock()

    @cached_property
    def tokenizer(self) -> Tokenizer:
        with naming(self.path):
            return Tokenizer(self._file)

    @property
    def tokens(self) -> list[int]:
        """Those that the cache holds."""
        return list(self._tokens)

    def reset(self) -> None:
        """Forgets the sequence."""
        with self._lock.here:
            self._tokens = []

    def feed(self, token_ids: Sequence[int] | Array) -> Array:
        """Adds tokens to the sequence, and gives the float32 logits of the one that follows them.

        If that fails or is interrupted, the sequence is as it was.
        """
        ids = checked_ids(token_ids, self.vocabulary_size)
        with self._lock.here:
            return self._feed(ids)

    def encode(self, prompt: str | Sequence[Mapping[str, Any]], *, chat: bool | None = None) -> list[int]:
        """The tokens that `generate` feeds for this prompt."""
        tokenizer = self.tokenizer
        if not self._is_chat(prompt, chat):
            return tokenizer.encode(cast(str, prompt))
        with naming(self.path):
            template = ChatTemplate(self._file, tokenizer)
        return template.encode([{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt)

    def generate(
        self,
        text: str | Sequence[Mapping[str, Any]],
        *,
        max_tokens: int | None = None,
        temperature: float = Sampler.temperature,
        top_k: int = Sampler.top_k,
        top_p: float = Sampler.top_p,
        seed: int | None = None,
        chat: bool | None = None,
    ) -> Iterator[str]:
        """The answer, in pieces of whole characters. It ends where the model does, or the context, or `max_tokens`.

        Args:
            text: A user's message, or a conversation of messages with a "role" and a "content". If it continues the
                sequence, only what is new is fed. Otherwise the sequence starts afresh.
            temperature, top_k, top_p, seed: As for `Sampler`.
            chat: False continues the text as it is. That is the default only if the file has no chat template.
        """
        sampler = Sampler(temperature=temperature, top_k=top_k, top_p=top_p, seed=seed)
        if max_tokens is not None:
            require_count("max_tokens", max_tokens, 0)
        if (size := len(str(text))) > self.context_length * self.tokenizer.longest:  # not worth tokenizing
            raise Error(f"a prompt of {size:,} characters is longer than the context of {self.context_length:,} tokens")
        prompt = self.encode(text, chat=chat)
        self._require_room(len(prompt), 0)
        count = self.context_length - len(prompt) + 1
        tokens = self._continuation(prompt, sampler, count if max_tokens is None else min(count, max_tokens))
        return self.tokenizer.stream(tokens, starts_text=self._is_chat(text, chat))

    def _is_chat(self, prompt: object, chat: bool | None) -> bool:
        if chat is None:
            return ChatTemplate.KEY in self._file.metadata or not isinstance(prompt, str)
        return chat

    def _continuation(self, prompt: list[int], sampler: Sampler, count: int) -> Iterator[int]:
        sequence = list(prompt)
        for _ in range(count):
            token = sampler.choose(self._logits_after(sequence))
            if token in self.tokenizer.end_ids:
                return
            yield token
            sequence.append(token)

    def _logits_after(self, sequence: list[int]) -> Array:
        """Feeds what the cache lacks. It may hold another sequence by now, since answers can be read in turns."""
        with self._lock.here:
            held = len(self._tokens)
            if held >= len(sequence) or self._tokens != sequence[:held]:
                self._tokens = []
            return self._feed(checked_ids(sequence[len(self._tokens) :], self.vocabulary_size))

    def _feed(self, ids: list[int]) -> Array:
        self._require_room(len(ids), len(self._tokens))
        held, done = len(self._tokens), 0
        for length in run_lengths(len(ids)):
            # A run is filled up by repeating the last token at its own position, where it has the same results.
            indices = [min(index, len(ids) - 1) for index in range(done, done + length)]
            rows = self._file.rows(self._embeddings, [ids[index] for index in indices])
            positions = np.array([held + index for index in indices], INT32)
            logits = np.asarray(self._runner(length).run(rows, positions, self._cache))
            done += length
        self._tokens += ids
        return logits

    def _require_room(self, count: int, held: int) -> None:
        if not count:
            raise Error("the prompt has no tokens, expected at least one")
        if held + count > self.context_length:
            earlier = f", after {held:,} earlier ones," if held else ""
            raise Error(
                f"a prompt of {count:,} tokens{earlier} is longer than the context of {self.context_length:,} "
                f"(the file allows a context_length of {self.architecture.context_length:,})"
            )

    def _runner(self, length: int) -> Layer:
        if length not in self._runners:
            plan = self._network.plan([(length, self.architecture.width), (length,), self._cache.shape])
            self._runners[length] = Layer(plan, range(len(plan.inputs)))
        return self._runners[length]


@lru_cache(64)
def run_lengths(count: int, lengths: tuple[int, ...] = RUN_LENGTHS) -> tuple[int, ...]:
    """The cheapest runs that cover this many tokens. The last may be longer than what is left."""
    whole, rest = divmod(count, lengths[0])
    endings = [lengths[:1], run_lengths(rest, lengths[1:])] if rest else [()]
    return lengths[:1] * whole + min(endings, key=lambda runs: sum(runs) + RUN_OVERHEAD * len(runs))
