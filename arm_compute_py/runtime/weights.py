"""Packed weights, shared by all of a context's plans."""

import weakref
from collections.abc import Callable, Hashable

from arm_compute_py.core.view import Resident, Storage, View
from arm_compute_py.runtime.cache import RecentlyUsed

DERIVED_FROM_ONE_CONSTANT = 8
_derived: weakref.WeakKeyDictionary[Storage, RecentlyUsed[View]] = weakref.WeakKeyDictionary()


class WeightStore:
    """Keyed by constant and packing. It keeps neither alive: a packing goes with the last plan that uses it."""

    def __init__(self) -> None:
        self._packed: weakref.WeakValueDictionary[Hashable, Resident] = weakref.WeakValueDictionary()

    def fetch(self, source: View, packing: str, pack: Callable[[], Resident]) -> Resident:
        key = (weakref.ref(source.storage), source.dtype, source.shape, source.strides, source.offset, packing)
        if (found := self._packed.get(key)) is not None:
            return found
        return self._packed.setdefault(key, pack())


def derived_constant(source: View, recipe: Hashable, make: Callable[[], View]) -> View:
    """What lowering makes of a constant is the same constant in every plan, and so is packed once too."""
    cache = _derived.setdefault(source.storage, RecentlyUsed(DERIVED_FROM_ONE_CONSTANT))
    key = (source.dtype, source.shape, source.strides, source.offset, source.quantization, recipe)
    return cache.get(key) or cache.put(key, make())
