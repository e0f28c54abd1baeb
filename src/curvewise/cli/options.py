"""Options that commands share, and lists of values after a single option."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from curvewise.data.dates import as_time

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Saved = Annotated[Path, Argument(metavar="FIT.json", help="A fit saved with --save.")]
Level = Annotated[float, Option(help="The probability that each interval holds.")]
At = Annotated[
    list[str],
    Option(
        "--at",
        metavar="X...",
        help="Values of x, or ISO dates. With several inputs, a point is 1.5,20,3.",
    ),
]
Readings = Annotated[
    list[float], Option("--reading", metavar="Y...", help="One or more values of y.")
]

_LISTS = ("--at", "--reading", "--quantile")


def repeat_list_options(words: list[str]) -> list[str]:
    """Typer takes one value for each option, so a list needs its option repeated.

    >>> repeat_list_options(["--at", "1", "-2", "--level", "0.9"])
    ['--at', '1', '--at', '-2', '--level', '0.9']
    """
    repeated: list[str] = []
    option = ""
    for word in words:
        if not _is_value(word):
            option = word.partition("=")[0]
        elif option in _LISTS and repeated[-1] != option:
            repeated.append(option)
        repeated.append(word)
    return repeated


def _is_value(word: str) -> bool:
    try:
        list(map(float, word.split(",")))
    except ValueError:
        return as_time(word) is not None
    return True
