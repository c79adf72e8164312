"""Progress of slow work. Silent unless the caller has asked for it with `shown`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Draw the steps that run inside this block on standard error, where that is a terminal."""
    if not sys.stderr.isatty():  # Asked first, as rich is slow to import.
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    display = Progress(
        SpinnerColumn(), *Progress.get_default_columns(), console=Console(stderr=True), transient=True
    )
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def step(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Mark a slow step. Yields a function that advances it by an amount, out of `total`."""
    display = _display.get()
    if display is None or not display.console.is_terminal:
        yield lambda amount: None
        return
    display.start()
    task = display.add_task(description, total=total)
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()
