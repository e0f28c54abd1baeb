"""A progress bar, which only a terminal shows."""

import sys
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def tracked(
    items: Iterable[Item], title: str, total: int | None, size: Callable[[Item], int] | None = None
) -> Generator[Item, None, None]:
    """The items, each of which takes the bar on by its `size`. Without that they are counted."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield from items
        return
    from rich import console, markup, progress

    columns = [*progress.Progress.get_default_columns()]
    columns += [] if size else [progress.MofNCompleteColumn()]
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(markup.escape(title), total=total)
        for item in items:
            yield item
            bar.advance(task, size(item) if size else 1)
