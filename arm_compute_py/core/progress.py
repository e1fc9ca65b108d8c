"""Progress bars for long work. They are drawn on standard error, and by default only if that is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def progress_bar(description: str, *, is_shown: bool | None = None) -> Iterator[Callable[[float, float | None], None]]:
    """Gives a function of how much is done, and of the total if that is known. What is printed goes above the bar."""
    if not (sys.stderr and sys.stderr.isatty() if is_shown is None else is_shown):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=is_shown is None, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def tracked(items: Iterable[T], description: str, total: int | None = None) -> Iterator[Iterator[T]]:
    """The items, with a bar that follows them."""
    total = len(items) if isinstance(items, Sized) else total

    def following(show: Callable[[float, float | None], None]) -> Iterator[T]:
        for done, item in enumerate(items):
            show(done, total)
            yield item

    with progress_bar(description) as show:
        yield following(show)
