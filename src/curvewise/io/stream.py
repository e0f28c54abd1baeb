"""The table in a text too long to hold, a block of rows at a time.

Each part is judged as a short file would be: one made of the real file's head, the last rows
already given out, and the part itself. So titles, footers and stray text mean what they always do.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

from curvewise.io.block import Which, block_of, find_tables
from curvewise.io.limits import check_limit
from curvewise.io.rows import Block, Row, Rows
from curvewise.io.text import SEAM, Text

PART = 1 << 23  # bytes


def text_blocks(parts: Iterable[bytes], which: Which) -> Iterator[Block]:
    """`parts` are cut anywhere. The last block may have no rows, but only lines left out."""
    text: Text | None = None
    head: list[Row] = []
    held: list[Row] = []
    done = 0  # the last line given out
    for content, last in _whole_lines(parts):
        text = Text(content, text)
        rows = head + held + text.rows(last=last)
        tables = find_tables(rows)
        block = replace(block_of(rows, tables, which), likely=text.likely)
        inside = [row.line for table in tables for row in table.rows]
        end = int(block.pieces[-1].lines[-1])
        if last or end > done:
            yield _between(block, done, rows[-1].last_line if last else end)
        done = max(done, end)
        head = head or [row for row in rows if row.line <= inside[:SEAM][-1]]
        held = [row for row in rows[len(head) :] if row.line >= inside[-SEAM:][0]]
        check_limit("lines below its table", sum(row.size for row in held if row.line > done))


def _between(block: Block, after: int, end: int) -> Block:
    pieces = [piece for piece in block.pieces if piece.lines[-1] > after]
    pieces[:1] = [piece.after(after) if isinstance(piece, Rows) else piece for piece in pieces[:1]]
    skipped = {why: [n for n in lines if after < n <= end] for why, lines in block.skipped.items()}
    return replace(block, pieces=pieces, skipped={k: v for k, v in skipped.items() if v})


def _whole_lines(parts: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each text, and whether it is the last. That one is never short, so it holds the footer."""
    rest = b""
    for part, following in pairwise(chain(parts, [b""])):
        if len(following) < PART:
            rest += part
            continue
        cut = _last_break(part)
        if cut:
            yield b"".join([rest, memoryview(part)[:cut]]), False
        rest = part[cut:] if cut else rest + part
        check_limit("bytes in a line", 0 if cut else len(rest))
    yield rest, True


def _last_break(part: bytes) -> int:
    """Where the last whole row ends. A quoted cell may hold line breaks: its opening quote
    follows a separator, on a line with an odd number of them."""
    ending = b"\n" if b"\n" in part else b"\r"
    cut = end = part.rfind(ending, 0, len(part) - (ending == b"\r")) + 1
    for _ in range(SEAM):
        start = part.rfind(ending, 0, max(end - 1, 0)) + 1
        if part.count(b'"', start, end) % 2:
            before = part[start : part.rindex(b'"', start, end)].rstrip(b" ")
            if not start or before[-1:] not in b",;|\t":
                break
            cut = start
        end = start
    return cut
