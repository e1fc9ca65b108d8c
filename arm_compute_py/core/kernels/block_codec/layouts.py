"""Where each block format keeps its bits, and what they mean. One decoder and one encoder follow these descriptions.

In every format, a number is `level * scale + offset`. A group of 16 or 32 numbers shares its scale and its offset, and
each of those is a float16 of the block times a small multiplier of the group. Levels come from codes.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, TypeAlias


class Piece(NamedTuple):
    """Some of the bits of each item of a field."""

    width: int
    positions: Sequence[int]
    """In bits from the start of the block."""


Field: TypeAlias = Sequence[Piece]
"""From the lowest bits to the highest."""


@dataclass(frozen=True)
class Factor:
    """A group's scale or offset: the float16 times (code * step + bias)."""

    unit: Field
    codes: Field = ()
    _: KW_ONLY
    step: float = 1
    bias: float = 0
    is_signed: bool = False
    """The codes are in two's complement."""


@dataclass(frozen=True)
class Layout:
    group_length: int
    codes: Field
    scale: Factor
    offset: Factor | None = None
    _: KW_ONLY
    zero: int = 0
    """The code of level zero."""
    is_signed: bool = False
    codebook: str | None = None
    """The `gguf` package's class that has the levels. A code may then stand for those of 4 or 8 numbers."""
    signs: Field = ()
    """Of eight levels. Where there are seven bits, an even number of the eight are negative."""
    parts: int = 1
    """The codes of a group all lie in one of this many equal parts of the codebook."""
    searches: bool = True
    """Otherwise the format prescribes its encoding: the extremes set the scale."""


def _packed(byte: int, width: int, count: int, run: int = 1) -> Piece:
    """`run` neighbours lie in successive bytes, and the next run in the higher bits of the same bytes."""
    per_byte = 8 // width
    places = (divmod(item // run, per_byte) for item in range(count))
    return Piece(width, [8 * (byte + row * run + item % run) + slot * width for item, (row, slot) in enumerate(places)])


def _in_words(byte: int, width: int, words: int, word_bytes: int, bits: Sequence[int]) -> Piece:
    """At the same bits of each of several successive words."""
    return Piece(width, [8 * (byte + word * word_bytes) + bit for word in range(words) for bit in bits])


def _half(byte: int) -> Field:
    return [Piece(16, [8 * byte])]


def _whole_block(byte: int) -> Factor:
    return Factor(_half(byte), bias=1)


def _six_bits(byte: int, shift: int) -> Field:
    """Of q4_k and q5_k. Four codes have a byte each, whose top bits go to the other four, with nibbles of the last."""
    own, last = [8 * (byte + item) for item in range(4)], [8 * (12 + item) + shift for item in range(4)]
    return [Piece(4, own + last), Piece(2, [bit + 4 for bit in own] + [bit + 6 for bit in own])]


def _with_six_bit_factors(codes: Field) -> Layout:
    return Layout(32, codes, Factor(_half(0), _six_bits(4, 0)), Factor(_half(2), _six_bits(8, 4), step=-1))


def _odd_multiples(step: float, codes: Piece, unit: Field = ()) -> Factor:
    return Factor(unit or _half(0), [codes], step=2 * step, bias=step)


_SEVEN_BITS, _THREE_BITS = (0, 7, 14, 21), (0, 3, 6, 9)
# The iq1 levels are -1, 0 or 1, moved up by this or, where a code's top bit is set, down. Their codebook counts in it.
IQ1_SHIFT = 1 / 8

LAYOUTS = {
    "q4_0": Layout(32, [_packed(2, 4, 32, run=16)], _whole_block(0), zero=8, searches=False),
    "q4_1": Layout(32, [_packed(4, 4, 32, run=16)], _whole_block(0), _whole_block(2), searches=False),
    "q5_0": Layout(32, [_packed(6, 4, 32, run=16), _packed(2, 1, 32)], _whole_block(0), zero=16, searches=False),
    "q5_1": Layout(
        32, [_packed(8, 4, 32, run=16), _packed(4, 1, 32)], _whole_block(0), _whole_block(2), searches=False
    ),
    "q8_0": Layout(32, [_packed(2, 8, 32)], _whole_block(0), zero=128, is_signed=True, searches=False),
    "q2_k": Layout(
        16,
        [_packed(16, 2, 256, run=32)],
        Factor(_half(80), [_in_words(0, 4, 16, 1, [0])]),
        Factor(_half(82), [_in_words(0, 4, 16, 1, [4])], step=-1),
    ),
    "q3_k": Layout(
        16,
        [_packed(32, 2, 256, run=32), _packed(0, 1, 256, run=32)],
        Factor(_half(108), [_packed(96, 4, 16, run=8), _packed(104, 2, 16, run=4)], bias=-32),
        zero=4,
    ),
    "q4_k": _with_six_bit_factors([_packed(16, 4, 256, run=32)]),
    "q5_k": _with_six_bit_factors([_packed(48, 4, 256, run=32), _packed(16, 1, 256, run=32)]),
    "q6_k": Layout(
        16,
        [_packed(0, 4, 256, run=64), _packed(128, 2, 256, run=32)],
        Factor(_half(208), [_packed(192, 8, 16)], bias=-128, is_signed=True),
        zero=32,
    ),
    "iq4_nl": Layout(32, [_packed(2, 4, 32, run=16)], _whole_block(0), codebook="IQ4_NL"),
    "iq4_xs": Layout(
        32,
        [_packed(8, 4, 256, run=16)],
        Factor(_half(0), [_packed(4, 4, 8), _packed(2, 2, 8)], bias=-32),
        codebook="IQ4_NL",
    ),
    "iq3_xxs": Layout(
        32,
        [_packed(2, 8, 64)],
        _odd_multiples(1 / 4, _in_words(66, 4, 8, 4, [28])),
        codebook="IQ3_XXS",
        signs=[_in_words(66, 7, 8, 4, _SEVEN_BITS)],
    ),
    "iq3_s": Layout(
        32,
        [_packed(2, 8, 64), _packed(66, 1, 64)],
        _odd_multiples(1, _packed(106, 4, 8)),
        codebook="IQ3_S",
        signs=[_packed(74, 8, 32)],
    ),
    "iq2_xxs": Layout(
        32,
        [_in_words(2, 8, 8, 8, (0, 8, 16, 24))],
        _odd_multiples(1 / 8, _in_words(6, 4, 8, 8, [28])),
        codebook="IQ2_XXS",
        signs=[_in_words(6, 7, 8, 8, _SEVEN_BITS)],
    ),
    "iq2_xs": Layout(
        16,
        [_in_words(2, 9, 32, 2, [0])],
        _odd_multiples(1 / 8, _packed(66, 4, 16)),
        codebook="IQ2_XS",
        signs=[_in_words(2, 7, 32, 2, [9])],
    ),
    "iq2_s": Layout(
        16,
        [_packed(2, 8, 32), _packed(66, 2, 32)],
        _odd_multiples(1 / 8, _packed(74, 4, 16)),
        codebook="IQ2_S",
        signs=[_packed(34, 8, 32)],
    ),
    "iq1_s": Layout(
        32,
        [_packed(2, 8, 32), _in_words(34, 3, 8, 2, _THREE_BITS), _in_words(34, 1, 8, 2, [15] * 4)],
        _odd_multiples(IQ1_SHIFT, _in_words(34, 3, 8, 2, [12])),
        codebook="IQ1_S",
        parts=2,
    ),
    "iq1_m": Layout(
        16,
        [_packed(0, 8, 32), _packed(32, 4, 32)],
        _odd_multiples(
            IQ1_SHIFT, _in_words(48, 3, 4, 2, _THREE_BITS), [Piece(4, [8 * byte + 4]) for byte in (49, 51, 53, 55)]
        ),
        codebook="IQ1_S",
    ),
}
