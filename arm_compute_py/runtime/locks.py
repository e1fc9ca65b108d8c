"""A lock for objects that a forked child may use."""

import os
import threading
from collections import defaultdict


class ProcessLock:
    """Each process has its own, since a thread that held the parent's at the fork would never release the child's."""

    def __init__(self) -> None:
        self._locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)

    @property
    def here(self) -> threading.Lock:
        return self._locks[os.getpid()]
