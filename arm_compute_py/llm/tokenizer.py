"""Text to token ids and back, with the vocabulary of a GGUF file."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

import numpy as np

from arm_compute_py.core.data_types import Array
from arm_compute_py.core.errors import Error, require_choice, require_instance
from arm_compute_py.graph.importers.gguf import GgufFile
from arm_compute_py.llm.checks import checked_ids
from arm_compute_py.llm.merging import BYTE_TOKENS, ByteLevel, Merger, SentencePiece
from arm_compute_py.llm.pre_tokenizers import PRE_TOKENIZERS

PREFIX = "tokenizer.ggml"
MAX_TOKEN_BYTES = 1024
MAX_SPECIAL_CHARACTERS = 1 << 18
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
        is_byte_level = kind == "gpt2"
        self._tokens = tokens = file.strings(f"{PREFIX}.tokens")
        self.size, self.longest = len(tokens), tokens.longest
        """No token stands for more characters."""
        if not 0 < self.longest <= MAX_TOKEN_BYTES:
            raise Error(f"the longest token has {self.longest:,} bytes, expected 1 to {MAX_TOKEN_BYTES:,}")

        self._kinds = self._per_token(file, "token_type", Kind.NORMAL)
        endings = [index for index, token in enumerate(tokens) if token in ENDINGS]
        self._kinds[endings] = Kind.CONTROL
        self.start_id = self._named_id(file, "bos", None if is_byte_level else 1)
        self.end_id = self._named_id(file, "eos", None if is_byte_level else 2)
        named = [self.end_id, self._named_id(file, "eot"), self._named_id(file, "eom")]
        self.end_ids = frozenset(index for index in [*named, *endings] if index is not None)
        """Those that end an answer."""

        controls, added = (
            {tokens[index]: int(index) for index in np.flatnonzero(np.isin(self._kinds, kinds)) if tokens[index]}
            for kinds in ([Kind.CONTROL, Kind.UNKNOWN], [Kind.USER_DEFINED])
        )
        self._whole_ids = controls | added
        if (total := sum(map(len, self._whole_ids))) > MAX_SPECIAL_CHARACTERS:
            raise Error(f"the special tokens have {total:,} characters, expected at most {MAX_SPECIAL_CHARACTERS:,}")
        self._added, self._added_or_control = _any_of(added), _any_of(self._whole_ids)
        self._control_start = re.compile(f"(?={_any_of(controls).pattern})(?P<first>.)", re.DOTALL)

        self._adds_space = not is_byte_level and file.value(f"{PREFIX}.add_space_prefix", bool, True)
        self._merger: Merger
        if is_byte_level:
            name = file.value(f"{PREFIX}.pre", str, "") or "default"
            require_choice(f"{PREFIX}.pre", name, PRE_TOKENIZERS)
            self._merger = ByteLevel(tokens, file.strings(f"{PREFIX}.merges"), PRE_TOKENIZERS[name])
            adds_start = PRE_TOKENIZERS[name].adds_start
        else:
            self._merger = SentencePiece(tokens, self._per_token(file, "scores", 0), adds_space=self._adds_space)
            adds_start = True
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
        parts = (self._added_or_control if controls else self._added).split(text)
        first, *others = self._merger.encode([part.replace(escape, "") for part in parts[::2]])
        ids += first
        for whole, following in zip(parts[1::2], others, strict=True):
            ids += self._whole_ids[whole], *following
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
        return self._tokens[index]

    def _bytes_of(self, token_id: int) -> bytes:
        # A model may have more logits than tokens, to make a round number of rows.
        kind = self._kinds[token_id] if token_id < self.size else Kind.UNUSED
        if kind not in (Kind.NORMAL, Kind.USER_DEFINED, Kind.BYTE):
            return b""
        spelling = self.spelling(token_id)
        return self._merger.bytes_of(spelling) if kind == Kind.NORMAL else BYTE_TOKENS.get(spelling, spelling.encode())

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
