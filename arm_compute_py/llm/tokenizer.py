"""Text to token ids and back, with the vocabulary of a GGUF file."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, import_extra, require_choice, require_instance
from arm_compute_py.graph.importers.gguf import GgufFile
from arm_compute_py.llm.checks import checked_ids
from arm_compute_py.llm.pre_tokenizers import PRE_TOKENIZERS

PREFIX = "tokenizer.ggml"
SENTENCEPIECE_SPACE = "\u2581"
MAX_TOKEN_LENGTH = 1024
# These end an answer too, since many files name only the end of a document.
ENDINGS = frozenset(
    {
        "</s>",
        "<|end|>",
        "<|endoftext|>",
        "<|end_of_text|>",
        "<|eom_id|>",
        "<|eot_id|>",
        "<|im_end|>",
        "<end_of_turn>",
        "<EOT>",
        "<\uff5cend\u2581of\u2581sentence\uff5c>",
    }
)

# A byte-level vocabulary spells each byte as a visible character: itself, or else one from 256 on.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_CODES = [*((byte, byte) for byte in _VISIBLE), *enumerate(sorted(set(range(256)) - set(_VISIBLE)), 256)]
_BYTES = {chr(code): bytes([byte]) for code, byte in _BYTE_CODES}
_BYTE_TOKENS = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}


class Kind(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class Tokenizer:
    """Byte-level BPE or SentencePiece, with the ids that llama.cpp gives."""

    def __init__(self, file: GgufFile) -> None:
        kind = file.value(f"{PREFIX}.model", str)
        require_choice(f"{PREFIX}.model", kind, ("gpt2", "llama"))
        self._is_byte_level = kind == "gpt2"
        tokens = file.strings(f"{PREFIX}.tokens")
        if not 0 < (longest := max(map(len, tokens), default=0)) <= MAX_TOKEN_LENGTH:
            raise Error(f"the longest token has {longest:,} characters, expected 1 to {MAX_TOKEN_LENGTH:,}")
        self.size = len(tokens)
        # One string takes a tenth of the memory of a list of them.
        self._spellings, self._starts = "".join(tokens), np.cumsum([0, *map(len, tokens)])
        ids = {token: index for index, token in enumerate(tokens) if token}

        self._kinds = self._per_token(file, "token_type", Kind.NORMAL)
        endings = [ids[token] for token in ENDINGS if token in ids]
        self._kinds[endings] = Kind.CONTROL
        self.start_id = self._named_id(file, "bos", None if self._is_byte_level else 1)
        self.end_id = self._named_id(file, "eos", None if self._is_byte_level else 2)
        named = [self.end_id, self._named_id(file, "eot"), self._named_id(file, "eom")]
        self.end_ids = frozenset(index for index in [*named, *endings] if index is not None)
        """Those that end an answer."""

        controls, added = (
            {tokens[index]: int(index) for index in np.flatnonzero(np.isin(self._kinds, kinds)) if tokens[index]}
            for kinds in ([Kind.CONTROL, Kind.UNKNOWN], [Kind.USER_DEFINED])
        )
        self._whole_ids = controls | added
        self._added, self._added_or_control = _any_of(added), _any_of(self._whole_ids)
        self._control_start = re.compile(f"(?={_any_of(controls).pattern})(?P<first>.)", re.DOTALL)

        library = import_extra("tokenizers", "llm")
        self._adds_space = not self._is_byte_level and file.value(f"{PREFIX}.add_space_prefix", bool, True)
        try:
            if self._is_byte_level:
                model, adds_start = _byte_level(library, file, ids)
            else:
                model, adds_start = _sentencepiece(library, ids, self._per_token(file, "scores", 0)), True
            self._model = model.compile()
        except ValueError as error:
            raise Error(f"the vocabulary is not valid: {error}") from error
        self.adds_start = file.value(f"{PREFIX}.add_bos_token", bool, adds_start) and self.start_id is not None

    def encode(self, text: str, *, start: bool = True, controls: bool = False, escape: str = "") -> list[int]:
        """The ids of a text.

        Args:
            start: Whether to put the start token first, if the file asks for one.
            controls: Whether the spelling of a control token, such as "<|im_end|>", is that token, and not text.
            escape: A character that `escaped` has put into the text.
        """
        require_instance("the text", text, str)
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise Error(f"the text is not valid Unicode: {error}") from error
        ids = [self.start_id] if start and self.adds_start and self.start_id is not None else []
        for index, part in enumerate((self._added_or_control if controls else self._added).split(text)):
            if index % 2:
                ids.append(self._whole_ids[part])
            elif part := part.replace(escape, ""):
                ids += self._model.encode(self._as_model_text(part)).ids
        return ids

    def escaped(self, text: str, escape: str) -> str:
        """With that character inside the spelling of each control token, which `encode` then takes for text."""
        return self._control_start.sub(rf"\g<first>{escape}", text)

    def decode(self, token_ids: Sequence[int] | Array) -> str:
        """Control tokens are left out."""
        return "".join(self.stream(checked_ids(token_ids, self.size)))

    def stream(self, token_ids: Iterable[int], *, starts_text: bool = True) -> Iterator[str]:
        """The text, as soon as it has whole characters. Bytes that never make one become U+FFFD.

        If it `starts_text`, the space that SentencePiece puts before a text is dropped.
        """
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        dropped = " " if starts_text and self._adds_space else ""
        for token_id in token_ids:
            if text := decoder.decode(self._bytes_of(token_id)):
                text, dropped = text.removeprefix(dropped), ""
            if text:
                yield text
        if rest := decoder.decode(b"", final=True):
            yield rest

    def spelling(self, token_id: int) -> str:
        """As the vocabulary has it."""
        [index] = checked_ids([token_id], self.size)
        return self._spellings[self._starts[index] : self._starts[index + 1]]

    def _bytes_of(self, token_id: int) -> bytes:
        # A model may have more logits than tokens, to make a round number of rows.
        kind = self._kinds[token_id] if token_id < self.size else Kind.UNUSED
        if kind not in (Kind.NORMAL, Kind.USER_DEFINED, Kind.BYTE):
            return b""
        spelling = self.spelling(token_id)
        if kind != Kind.NORMAL:
            return _BYTE_TOKENS.get(spelling) or spelling.encode()
        if self._is_byte_level:
            return b"".join(_BYTES.get(character) or character.encode() for character in spelling)
        return spelling.replace(SENTENCEPIECE_SPACE, " ").encode()

    def _as_model_text(self, text: str) -> str:
        return text if self._is_byte_level else (" " * self._adds_space + text).replace(" ", SENTENCEPIECE_SPACE)

    def _per_token(self, file: GgufFile, name: str, default: int) -> Array:
        key = f"{PREFIX}.{name}"
        values = file.numbers(key) if key in file.metadata else np.full(self.size, default)
        if values.size < self.size:
            raise Error(f"{key} has {values.size:,} numbers, expected one for each of {self.size:,} tokens")
        return values[: self.size]

    def _named_id(self, file: GgufFile, name: str, default: int | None = None) -> int | None:
        if (key := f"{PREFIX}.{name}_token_id") not in file.metadata:
            return default if default is not None and default < self.size else None
        if not 0 <= (index := file.value(key, int)) < self.size:
            raise Error(f"{key} is {index}, expected 0 to {self.size - 1:,}")
        return index


def _any_of(texts: Iterable[str]) -> re.Pattern[str]:
    """It prefers the longest, and with no texts never matches."""
    return re.compile(f"({'|'.join(map(re.escape, sorted(texts, key=len, reverse=True))) or '(?!)'})")


def _byte_level(library: Any, file: GgufFile, ids: Mapping[str, int]) -> tuple[Any, bool]:
    name = file.value(f"{PREFIX}.pre", str, "") or "default"
    require_choice(f"{PREFIX}.pre", name, PRE_TOKENIZERS)
    family = PRE_TOKENIZERS[name]
    halves = (merge.partition(" ")[::2] for merge in file.strings(f"{PREFIX}.merges"))
    merges = [(left, right) for left, right in halves if left in ids and right in ids and left + right in ids]
    model = library.Tokenizer(library.models.BPE(ids, merges, ignore_merges=family.takes_whole_words, byte_level=True))
    splits = [library.pre_tokenizers.Split(library.Regex(pattern)) for pattern in family.patterns]
    model.pre_tokenizer = library.pre_tokenizers.Sequence(splits)
    return model, family.adds_start


def _sentencepiece(library: Any, ids: Mapping[str, int], scores: Array) -> Any:
    """It joins the neighbours that make the token of the highest score, which is BPE with every such pair a merge.

    Of equal scores, as runs of spaces have, it takes the leftmost. That is the one that has grown the longest.
    """
    ranked = sorted(
        (-score, -cut, token[:cut], token[cut:])
        for token, score in zip(ids, scores[list(ids.values())].tolist(), strict=True)
        for cut in range(1, len(token))
        if token[:cut] in ids and token[cut:] in ids
    )
    merges = [(left, right) for _, _, left, right in ranked]
    return library.Tokenizer(library.models.BPE(ids, merges, byte_fallback=True))
