"""Any sampler, ours or imbalanced-learn's, on some of a table's rows."""

import re
from collections.abc import Sequence
from typing import Any

from cirus._types import Floats, Ints
from cirus.errors import ParameterError
from cirus.sampling.chain import as_sampler
from cirus.sampling.sampler import Sampler
from cirus.sampling.strategy import strategy_for_rows
from cirus.tables.frames import Frame
from cirus.tables.labels import Labels, take_rows
from cirus.tables.schema import Roles

# Validation rows, and lists of columns.
_NOT_OF_THE_ROWS = re.compile(r"_val$|(^|_)eval_|feature|callbacks")


def is_foreign(sampler: Any) -> bool:
    """Whether it is another library's sampler."""
    return hasattr(sampler, "fit_resample") and not isinstance(sampler, Sampler | type)


def needs_weights(sampler: Any) -> bool:
    return not is_foreign(sampler) and as_sampler(sampler).needs_weights


def sampler_for(sampler: Any, labels: Labels, rows: Ints) -> Any:
    """A fresh copy of a sampler for some of a table's rows. Stated class sizes shrink in proportion."""
    if not is_foreign(sampler):
        return as_sampler(sampler).for_rows(labels, rows)
    from sklearn.base import clone

    fresh = clone(sampler, safe=False)
    if hasattr(fresh, "sampling_strategy"):
        fresh.sampling_strategy = strategy_for_rows(fresh.sampling_strategy, labels, rows)
    return fresh


def move_columns(sampler: Any, table: Frame, sources: Sequence[int], keeps_names: bool) -> list[str]:
    """Change a sampler, and those inside it, for other columns, which come from the table's at the positions `sources`.

    Gives the options that named columns.
    """
    named = []
    for name, value in sampler.get_params(deep=False).items() if hasattr(sampler, "get_params") else ():
        if name == "metric" and isinstance(value, Roles) and any(value.stated(table)):
            sampler.metric = value.moved(table, sources, keeps_names)
            named.append(name)
        elif name == "categorical_features" and not (isinstance(value, str) and value == "auto"):
            stated = table.positions(value, name)
            sampler.categorical_features = [at for at, source in enumerate(sources) if source in stated]
            named.append(name)
        for inner in value if name == "steps" else [value]:
            if hasattr(inner, "fit_resample") and not isinstance(inner, type):
                named += move_columns(inner, table, sources, keeps_names)
    return named


def resampled(sampler: Any, X: Any, y: Any) -> tuple[Any, Any, Floats | None]:
    """The rows and labels, and their weights if a model needs them."""
    if needs_weights(sampler):
        return sampler.fit_resample(X, y, return_weights=True)
    X, y = sampler.fit_resample(X, y)
    return X, y, None


def read_sampler(sampler: Any) -> Any:
    """None for no sampler; another library's as it is; otherwise one of ours."""
    if sampler is None or (isinstance(sampler, str) and sampler in ("passthrough", "none")):
        return None
    return sampler if is_foreign(sampler) else as_sampler(sampler)


def follows_rows(name: str, value: Any, n_rows: int) -> bool:
    """Whether an argument of `fit` has an entry for each training row. Others may be that long by chance."""
    if isinstance(value, str | bytes | dict) or _NOT_OF_THE_ROWS.search(name):
        return False
    shape = getattr(value, "shape", (len(value),) if hasattr(value, "__len__") else ())
    return tuple(shape[:1]) == (n_rows,)


def follow_rows(sampler: Any, name: str, value: Any) -> Any:
    """An argument with an entry for each row, for the rows that a fitted sampler gave."""
    if not hasattr(sampler, "sample_indices_"):
        raise ParameterError(f"{type(sampler).__name__} does not say which rows it keeps, so {name} cannot follow them")
    return take_rows(value, sampler.sample_indices_)
