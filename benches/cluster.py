"""CIRUS on a local Dask cluster of two single-threaded workers, on a generated Parquet dataset of 20 columns."""

import logging
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cirus
import numpy as np
import pyarrow as pa
from common import parser, peak_memory, report, timed
from distributed import Client, LocalCluster
from pyarrow import parquet
from shapes import labels_for, mixed

FILE_ROWS = 500_000


def generate(folder: Path, n_rows: int) -> int:
    """Write the dataset, and give its size in memory as Arrow."""

    def write(number: int) -> int:
        X = mixed(FILE_ROWS, seed=number)
        table = pa.table(X.assign(y=labels_for(X, seed=number)))
        parquet.write_table(table, folder / f"part.{number}.parquet")
        return table.nbytes

    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(write, range(n_rows // FILE_ROWS)))


def main() -> None:
    options = parser(__doc__, tables=False)
    options.add_argument("--millions", type=int, default=30, help="rows")
    options.add_argument("--memory", default="2GB", help="each worker's limit")
    options.add_argument(
        "--single", action="store_true", help="also time one process, and check that the rows are equal"
    )
    args = options.parse_args()
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with tempfile.TemporaryDirectory() as name:
        folder, done = Path(name), {}
        print(
            f"{args.millions} million rows, {generate(folder, args.millions * 10**6) / 1e9:.1f} GB in memory",
            flush=True,
        )

        def balance() -> None:
            result = done["result"] = cirus.distributed.resample(folder, "y", random_state=0)
            done["rows"] = len(result.table)

        with (
            LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=args.memory, **loopback) as cluster,
            Client(cluster) as client,
        ):
            seconds, driver = timed(lambda: peak_memory(balance))
            workers = client.run(_peak_bytes).values()
        print(f"two workers of {args.memory}: {seconds:.0f} s to choose and read {done['rows']:,} rows")
        print(f"peak GB: workers {[round(size / 1e9, 2) for size in workers]}, driver +{driver / 1e9:.2f}")
        print(f"rows sent to another block: {done['result'].share_sent:.1%}", flush=True)
        if args.single:
            table = cirus.read_table(folder)
            # Starting a local cluster sets OMP_NUM_THREADS=1 in this process, which would halve the default.
            single, expected = timed(lambda: cirus.resample(table, "y", random_state=0, n_jobs=2))
            print("identical rows:", np.array_equal(expected.indices, done["result"].indices))
            report(
                f"the cluster over one process with the table in memory ({single:.0f} s)", seconds / single, at_most=3
            )


def _peak_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


if __name__ == "__main__":
    main()
