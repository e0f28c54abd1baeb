"""How large a file may be."""

from curvewise.exceptions import InputError

LIMITS = {
    "bytes": 1_000_000_000,
    "bytes when unpacked": 2_000_000_000,
    "lines": 20_000_000,
    "bytes in a line": 1_000_000,
    "columns": 20_000,
    "cells": 200_000_000,
    "cells in a sheet": 30_000_000,
    "lines below its table": 1_000_000,  # if it is streamed
}


class TooLarge(InputError):
    """The file is past a limit."""


def check_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise TooLarge(
            f"it has more than {LIMITS[what]:,} {what}, which is the limit. "
            "Save the rows and columns that you need in a smaller file."
        )
