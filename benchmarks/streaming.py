"""Time and peak memory of `curvewise fit` on a long CSV or Parquet file, beside Arrow alone.

uv run python benchmarks/streaming.py FILE.csv|FILE.parquet [ROWS]

The file is written if it does not exist, and is left for the next run.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ARROW = {
    ".csv": "from pyarrow import csv; sum(map(len, csv.open_csv(sys.argv[1])))",
    ".parquet": "from pyarrow import parquet as p; "
    "sum(map(len, p.ParquetFile(sys.argv[1]).iter_batches(1 << 19)))",
}


def write(file: Path, rows: int) -> None:
    """A logger's record: a slow wave and a narrow peak, with noise of 0.1."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv, parquet

    rng, schema = np.random.default_rng(0), pa.schema({"t": pa.float64(), "v": pa.float64()})
    writer = csv.CSVWriter if file.suffix == ".csv" else parquet.ParquetWriter
    with writer(file, schema) as out:
        for start in range(0, rows, 10**6):
            t = np.arange(start, min(start + 10**6, rows))
            v = np.sin(9 * t / rows) + np.exp(-((200 * (t / rows - 0.6)) ** 2))
            out.write_table(pa.table([t / 1000, rng.normal(v, 0.1).round(4)], schema=schema))


def measured(name: str, code: str, *words: object) -> bytes:
    start = time.perf_counter()
    command = [sys.executable, "-c", f"import sys; {code}", *map(str, words)]
    child = subprocess.Popen(command, stdout=subprocess.PIPE)
    output = child.stdout.read()
    peak = os.wait4(child.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{name:10} {time.perf_counter() - start:6.2f} s {peak / 1e6:6.0f} MB", flush=True)
    return output


if __name__ == "__main__":
    file = Path(sys.argv[1])
    if not file.exists():
        write(file, int(float(sys.argv[2])) if sys.argv[2:] else 10**8)
        os.execv(sys.executable, [sys.executable, *sys.argv])  # a child inherits the peak memory
    print(f"{file.name}: {file.stat().st_size / 1e6:.0f} MB")
    measured("Arrow", ARROW[file.suffix], file)
    code = "from curvewise.cli import main; main()"
    facts = json.loads(measured("curvewise", code, "fit", file, "--json"))
    print(f"{facts['n']:,} rows, noise {facts['noise_sd']}")
