"""Checks an installed cirus on the bundled table. Run it as a script, with only the required dependencies."""

import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path

import cirus
from pyarrow import parquet

checkout = Path(__file__).resolve().parents[1]
assert not Path(cirus.__file__).is_relative_to(checkout / "python"), "this is the checkout, not an installed copy"
with tempfile.TemporaryDirectory() as scratch:
    out = Path(scratch, "out.parquet")
    command = Path(sysconfig.get_path("scripts"), "cirus")
    source = checkout / "examples" / "penguins.csv"
    subprocess.run([command, "resample", source, "--target", "species", "-o", out, "--seed", "0"], check=True)
    table = parquet.read_table(out, memory_map=False)
assert Counter(table["species"].to_pylist()) == {"Adelie": 68, "Chinstrap": 68, "Gentoo": 68}
assert len(cirus.CIRUS().fit_resample(table.drop_columns("sex"), table["island"])[0]) < len(table)
print(f"cirus {cirus.__version__} works on Python {sys.version.split()[0]}")
