"""Checks of callers' arguments."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from arm_compute_py.core.errors import Error


def require_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise Error(f"{name} is {value!r:.60}, expected an integer {bounds}")


def checked_ids(token_ids: object, vocabulary_size: int) -> list[int]:
    ids: Any = token_ids.tolist() if isinstance(token_ids, np.ndarray) else token_ids
    if not isinstance(ids, Sequence) or isinstance(ids, str | bytes):
        raise Error(f"the token ids are {token_ids!r:.60}, expected a sequence of integers")
    for token_id in ids:
        if type(token_id) is not int or not 0 <= token_id < vocabulary_size:
            require_count("a token id", token_id, 0, vocabulary_size - 1)
    return list(map(int, ids))
