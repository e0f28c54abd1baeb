"""Times `read_table`, with every column converted, against Arrow's reader on the bare table."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from timing import race, report

import curvewise as cw


def contents(rows):
    """Each way of saving: the file's text, and the plain CSV that Arrow is given."""
    numbers = np.random.default_rng(0).normal(size=(rows, 3)).round(6)
    body = "".join(f"{a},{b},{c}\n" for a, b, c in numbers.tolist())
    plain = "x,y,z\n" + body
    stamps = np.datetime64("2024-01-01T00:00:00") + np.arange(rows)
    dated = "t,y\n" + "".join(map("{},{}\n".format, stamps.astype(str), numbers[:, 0].tolist()))
    return {
        "CSV": (plain, plain),
        "title, footer, CRLF": (f"Run 7\nGain,2\n{plain}End\n".replace("\n", "\r\n"), plain),
        "decimal commas": (plain.replace(",", ";").replace(".", ","), plain),
        "aligned": (plain.replace(",", "   "), plain),
        "ISO dates": (dated, dated),
    }


def columns(file):
    table = cw.read_table(file)
    return [table[name] for name in table]


def compare(title, ours, theirs, read):
    contestants = {"curvewise": lambda: columns(ours), "Arrow": lambda: read(theirs)}
    report(title, race(contestants, seconds=0.5, least=3))


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
        for title, (text, plain) in contents(rows).items():
            ours.write_bytes(text.encode())
            theirs.write_bytes(plain.encode())
            compare(title, ours, theirs, csv.read_csv)
        numbers = np.random.default_rng(0).normal(size=(3, rows))
        parquet.write_table(pa.table(dict(zip("xyz", numbers, strict=True))), ours)
        compare("Parquet", ours, ours, parquet.read_table)
