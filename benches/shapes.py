"""Generated tables. `mixed` is like real data; each of the others stresses one thing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

LEVEL_COUNTS = (2, 2, 3, 3, 4, 5, 6, 8, 10, 12, 20, 40)


def text(codes: np.ndarray, missing: np.ndarray | None = None) -> pd.Series:
    levels = pa.array([f"level{code}" for code in range(codes.max() + 1)], pa.large_string())
    return pd.Series(levels.take(pa.array(codes, mask=missing)), dtype="str")


def mixed(
    n: int, missing: float = 0.03, seed: int = 0, numeric: int = 8, levels: tuple[int, ...] = LEVEL_COUNTS
) -> pd.DataFrame:
    """Numbers and categories that are noisy views of four hidden factors. The seed changes only the rows."""
    design, rng = np.random.default_rng(12345), np.random.default_rng(seed)
    factors, columns = rng.standard_normal((n, 4), dtype="f4"), {}

    def view() -> np.ndarray:
        direction = design.standard_normal(4)
        return factors @ (direction / np.linalg.norm(direction)) + 0.3 * rng.standard_normal(n, dtype="f4")

    for j in range(numeric):
        columns[f"x{j}"] = np.where(rng.random(n, dtype="f4") < missing, np.nan, view())
    for j, count in enumerate(levels):
        codes = (count / (1 + np.exp(-1.6 * view()))).astype(int).clip(0, count - 1)
        columns[f"c{j}"] = text(codes, rng.random(n, dtype="f4") < missing)
    return pd.DataFrame(columns, copy=False)


def labels_for(table: Any, share: float = 0.1, seed: int = 0) -> np.ndarray:
    """Two classes, of which the rarer leans on the first columns."""
    if not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(table[:, :3].toarray() if sparse.issparse(table) else table[:, :3])
    signal = np.random.default_rng(seed).standard_normal(len(table))
    for _, column in table.iloc[:, :3].items():
        values = column.to_numpy(float) if column.dtype.kind in "iuf" else pd.factorize(column)[0] % 3
        signal += np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1)).clip(-3, 3)
    return (signal > np.quantile(signal, 1 - share)).astype(int)


def embeddings(n: int, width: int = 384) -> np.ndarray:
    """Unit vectors in float32 that lie loosely round a space of 24 dimensions."""
    rng = _rng()
    points = rng.standard_normal((n, 24), dtype="f4") @ rng.standard_normal((24, width), dtype="f4")
    points += 2 * rng.standard_normal((n, width), dtype="f4")
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def word_weights(n: int, n_words: int = 10_000, length: int = 60) -> sparse.csr_matrix:
    """TF-IDF of documents whose words follow Zipf's law."""
    words = (n_words ** _rng().random(n * length)).astype(int) - 1
    counts = sparse.csr_matrix((np.ones(n * length), (np.arange(n * length) // length, words)), shape=(n, n_words))
    counts.data *= 1 + np.log(n / np.bincount(counts.indices)[counts.indices])
    counts.data /= np.repeat(np.sqrt(np.add.reduceat(counts.data**2, counts.indptr[:-1])), np.diff(counts.indptr))
    return counts


def tie_heavy(n: int) -> pd.DataFrame:
    """A shop, a card and a channel. A row that shares neither of the first two with another ties with half of all."""
    rng = _rng()
    shop, card = rng.integers(0, n // 3, (2, n))
    return pd.DataFrame({"shop": text(shop), "card": text(card), "online": rng.random(n) < 0.5})


def huge_value(n: int) -> pd.DataFrame:
    """Beside one value of 1e300, all the others of its column are equal."""
    table = mixed(n, 0, numeric=1, levels=(2, 3))
    table.loc[0, "x0"] = 1e300
    return table


def _rng() -> np.random.Generator:
    return np.random.default_rng(1)


def _wide(n: int) -> pd.DataFrame:
    return mixed(n, 0, numeric=100, levels=())


def _many_levels(n: int) -> pd.DataFrame:
    return mixed(n, levels=LEVEL_COUNTS[:6]).assign(
        even=text(_rng().integers(0, 5000, n)), skewed=text(_rng().zipf(1.2, n) % 5000)
    )


def _grid(n: int) -> pd.DataFrame:
    side = int(np.ceil(n**0.25))
    return pd.DataFrame(np.column_stack(np.unravel_index(_rng().permutation(side**4)[:n], (side,) * 4))).add_prefix("x")


def _outlier(n: int) -> pd.DataFrame:
    table = mixed(n, 0, numeric=2, levels=(2, 3)).assign(stars=_rng().integers(0, 5, n))
    table.loc[0, ["x0", "x1"]] = 1e12
    return table


def trips(n: int) -> pd.DataFrame:
    """Times, places that gather in a few towns, fares in cents with a long tail, and zones that follow the places."""
    rng = _rng()
    places = rng.random((12, 2))[rng.zipf(1.6, n) % 12] + 0.01 * rng.standard_normal((n, 2))
    return pd.DataFrame(
        {
            "fare": rng.lognormal(2.5, 0.8, n).round(2),
            "north": places[:, 0],
            "east": places[:, 1],
            "start": np.datetime64("2026-01-01") + np.sort(rng.integers(0, 3 * 10**7, n)).astype("m8[s]"),
            "zone": text(np.unique((places * 60).astype(int) @ [100, 1], return_inverse=True)[1]),
            "payment": text(rng.zipf(2, n) % 4),
            "shared": rng.random(n) < 0.1,
        }
    )


def survey(n: int) -> pd.DataFrame:
    """Thirty answers from 1 to 5, of which half of the people were not asked the last ten, and three categories."""
    answers = (mixed(n, 0.02, numeric=30, levels=()) * 1.2 + 3).round().clip(1, 5)
    answers.iloc[_rng().random(n) < 0.5, 20:] = np.nan
    return answers.join(mixed(n, numeric=0, levels=(2, 6, 16)))


def baskets(n: int) -> pd.DataFrame:
    """Flags for which of 150 products were bought, most of them rarely."""
    return pd.DataFrame(_rng().random((n, 150)) < 0.5 / np.arange(1, 151)).add_prefix("product")


SHAPES: dict[str, Callable[[int], pd.DataFrame]] = {
    "mixed": mixed,
    "wide numeric": _wide,
    "all categorical": lambda n: mixed(n, 0, numeric=0, levels=LEVEL_COUNTS + LEVEL_COUNTS[:8]),
    "thousands of levels": _many_levels,
    "distinct text": lambda n: mixed(n, 0, numeric=0, levels=(2, 3, 4, 5)).assign(note=text(np.arange(n))),
    "mostly duplicates": lambda n: mixed(n // 100 + 1).iloc[_rng().integers(0, n // 100 + 1, n)].reset_index(drop=True),
    "half missing": lambda n: mixed(n, 0.5),
    "grid": _grid,
    "outlier": _outlier,
    "sorted": lambda n: mixed(n).sort_values(["c11", "x0"], ignore_index=True),
    "uniform noise": lambda n: pd.DataFrame(_rng().random((n, 32))).add_prefix("x"),
    "tie-heavy": tie_heavy,
}
# The tables that every job is timed on.
TABLES: dict[str, Callable[[int], Any]] = {
    "mixed": mixed,
    "one-hot": lambda n: pd.get_dummies(mixed(n, 0)).to_numpy(np.float32),
    "embedding": embeddings,
    "sparse": word_weights,
    "tie-heavy": tie_heavy,
}
# The search has not been tuned to these.
UNTUNED: dict[str, Callable[[int], Any]] = {"trips": trips, "survey": survey, "baskets": baskets}
