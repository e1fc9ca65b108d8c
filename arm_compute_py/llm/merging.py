"""Merging characters into tokens, which `tokenizers` does.

A whole vocabulary takes it up to a second to compile, and more memory than a small model's cache and intermediates
together. A text can use only the tokens that are spelled in it, so each gets a model of little more than those.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, import_extra
from arm_compute_py.llm.pre_tokenizers import PreTokenizer

# A spelling is known by a hash of its first few characters.
KEY_LENGTH, KEY_COUNT = 8, 1 << 20
SENTENCEPIECE_SPACE = "\u2581"
BYTE_TOKENS = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}

# A byte-level vocabulary spells each byte as a visible character: itself, or else one from 256 on.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_CODES = {byte: code for code, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)), 256)}
_BYTES = {chr(_CODES.get(byte, byte)): bytes([byte]) for byte in range(256)}


class Merger(ABC):
    def __init__(self, tokens: Sequence[str], byte_tokens: Iterable[str]) -> None:
        self._library = import_extra("tokenizers", "llm")
        self._tokens, self._token_keys, self._byte_keys = tokens, _keys(tokens), _keys(byte_tokens)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        texts = list(map(self._prepared, texts))
        spelled, present = self._spelled("".join(texts)), np.zeros(KEY_COUNT, bool)
        present[self._byte_keys] = True
        for length in range(1, KEY_LENGTH + 1):
            present[_keys(spelled[start : start + length] for start in range(len(spelled)))] = True
        ids = {self._tokens[index]: index for index in np.flatnonzero(present[self._token_keys]).tolist()}
        try:
            model = self._model(ids, present).compile()
            return [model.encode(text).ids for text in texts]
        except ValueError as error:
            raise Error(f"the vocabulary cannot spell the text: {error}") from error

    @abstractmethod
    def bytes_of(self, spelling: str) -> bytes:
        """What a normal token stands for."""

    def _prepared(self, text: str) -> str:
        return text

    def _spelled(self, text: str) -> str:
        """A prepared text in the vocabulary's characters."""
        return text

    @abstractmethod
    def _model(self, ids: Mapping[str, int], present: Array) -> Any:
        """A `tokenizers.Tokenizer` of those tokens. `present` is true for the key of everything in the text."""


class ByteLevel(Merger):
    def __init__(self, tokens: Sequence[str], merges: Sequence[str], family: PreTokenizer) -> None:
        super().__init__(tokens, _BYTES)
        self._merges, self._family = merges, family
        self._merge_keys = _keys(merge.replace(" ", "", 1) for merge in merges)
        splits = self._library.pre_tokenizers
        self._splitter = splits.Sequence([splits.Split(self._library.Regex(pattern)) for pattern in family.patterns])

    def bytes_of(self, spelling: str) -> bytes:
        return b"".join(_BYTES.get(character) or character.encode() for character in spelling)

    def _spelled(self, text: str) -> str:
        return text.encode().decode("latin-1").translate(_CODES)

    def _model(self, ids: Mapping[str, int], present: Array) -> Any:
        pairs = (self._merges[rank].partition(" ")[::2] for rank in np.flatnonzero(present[self._merge_keys]).tolist())
        merges = [(left, right) for left, right in pairs if left in ids and right in ids and left + right in ids]
        library = self._library
        model = library.Tokenizer(
            library.models.BPE(ids, merges, ignore_merges=self._family.takes_whole_words, byte_level=True)
        )
        model.pre_tokenizer = self._splitter
        return model


class SentencePiece(Merger):
    """It joins the neighbours that make the token of the highest score, which is BPE with every such pair a merge."""

    def __init__(self, tokens: Sequence[str], scores: Array, *, adds_space: bool) -> None:
        super().__init__(tokens, BYTE_TOKENS)
        self._scores, self._prefix = scores, " " * adds_space

    def bytes_of(self, spelling: str) -> bytes:
        return spelling.replace(SENTENCEPIECE_SPACE, " ").encode()

    def _prepared(self, text: str) -> str:
        return text and (self._prefix + text).replace(" ", SENTENCEPIECE_SPACE)

    def _model(self, ids: Mapping[str, int], present: Array) -> Any:
        # Of equal scores, as runs of spaces have, it takes the leftmost. That is the one that has grown the longest.
        ranked = sorted(
            (-float(self._scores[index]), -cut, token[:cut], token[cut:])
            for token, index in ids.items()
            for cut in range(1, len(token))
            if token[:cut] in ids and token[cut:] in ids
        )
        merges = [(left, right) for _, _, left, right in ranked]
        return self._library.Tokenizer(self._library.models.BPE(ids, merges, byte_fallback=True))


def _keys(spellings: Iterable[str]) -> Array:
    return np.fromiter((hash(spelling[:KEY_LENGTH]) % KEY_COUNT for spelling in spellings), np.int32)
