"""Fits roles, ranges, levels and classes to all partitions, with the result that one machine would get."""

import hashlib
import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from cirus._types import Array, Ints
from cirus.errors import CirusError, TableError, TooLargeError
from cirus.runtime import INLINE
from cirus.tables import arrow
from cirus.tables.columns import Column, factorize_text
from cirus.tables.encoding import (
    UNMATCHED,
    CategoricalColumn,
    Encoder,
    NumericColumn,
    extremes,
    read_columns,
    require_measured,
    tick,
)
from cirus.tables.frames import Frame, wrap
from cirus.tables.labels import Labels, label_levels, labels_from_codes
from cirus.tables.schema import Role, Schema, could_identify, mostly_distinct, names_an_identifier

MAX_ROWS = 2**32 - 2
SAMPLED_ROWS = 1024


@contextmanager
def in_partition(number: int) -> Iterator[None]:
    try:
        yield
    except CirusError as error:
        raise type(error)(f"in partition {number}, {error}") from None


@dataclass
class Findings:
    """What one partition shows of one column."""

    role: Role | None = None
    """None where there is no value to tell by."""
    tick: int = 0
    whole: bool = True
    low: float = math.inf
    high: float = -math.inf
    keys: bytes = b""
    """A 128-bit hash of each level, so that the driver holds two integers a level and no text."""
    counts: Array = field(default_factory=lambda: np.empty(0, np.uint32))
    may_identify: bool = True
    distinct: Array | None = None
    present: int = 0


def _key(level: Any) -> bytes:
    if isinstance(level, int | float | np.number | np.bool_):
        level = int(level) if float(level).is_integer() else float(level)
    text = level if isinstance(level, str) else f"\0{level!r}"
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _examine(column: Column, stated: Role | None) -> Findings:
    if column.kind == "unusable":
        column.refuse()
    role = stated or ("numeric" if column.kind in ("number", "time") else "categorical")
    found = Findings(None if column.kind == "empty" else role, tick(column))
    found.may_identify = (
        not stated and names_an_identifier(column.name) and (column.kind == "empty" or could_identify(column))
    )
    if role == "numeric":
        numbers = column.as_numbers()
        found.whole, (found.low, found.high) = pa.types.is_integer(numbers.type), extremes(numbers)
        if found.low == -math.inf or found.high == math.inf:
            column.refuse_infinity(np.where(arrow.missing(numbers), 0, arrow.to_numpy(numbers)))
        if found.may_identify:
            values = arrow.to_numpy(numbers)[~arrow.missing(numbers)]
            found.distinct, found.present = _distinct(values), len(values)
    else:
        levels = column.as_levels()
        found.keys = b"".join(map(_key, levels.values()))
        found.counts = np.bincount(levels.codes() + 1, minlength=levels.count + 1)[1:].astype(np.uint32)
    return found


def _distinct(values: Array) -> Array:
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])] if len(values) else values


def examine(features: Frame, stated: dict[int, Role]) -> dict[int, Findings]:
    positions = [at for at in range(len(features.names)) if stated.get(at) != "ignored"]
    columns = read_columns(features, positions)
    factorize_text(columns, INLINE)
    return {at: _examine(column, stated.get(at)) for at, column in zip(positions, columns, strict=True)}


@dataclass
class Survey:
    """What the driver learns of one partition."""

    label_codes: Ints
    label_values: list[Any]
    columns: dict[int, Findings]
    sample: Any
    """A few of its rows, from which the blocks are laid out."""


def survey(partition: Any, number: int, target: Hashable, stated: dict[int, Role] | None) -> Survey | None:
    """Without `stated` roles, only the labels are read."""
    frame = wrap(partition)
    if not frame.n_rows:
        return None
    with in_partition(number):
        features, y = frame.split(target)
        levels = label_levels(y)
        codes = levels.codes().astype(np.min_scalar_type(-levels.count - 1))
        if stated is None:
            return Survey(codes, levels.values(), {}, None)
        rows = np.sort(np.random.RandomState(number).permutation(frame.n_rows)[:SAMPLED_ROWS])
        return Survey(codes, levels.values(), examine(features, stated), features.take(rows))


def merge_labels(surveys: list[Survey]) -> Labels:
    if not surveys:
        raise TableError("the table has no rows")
    if (total := sum(len(survey.label_codes) for survey in surveys)) > MAX_ROWS:
        raise TooLargeError(f"the table has {total:,} rows; the limit is {MAX_ROWS:,}")
    known: dict[Any, int] = {}
    recodes = [
        np.array([*(known.setdefault(value, len(known)) for value in survey.label_values), -1], np.int32)
        for survey in surveys
    ]
    return labels_from_codes(
        np.concatenate([recode[survey.label_codes] for recode, survey in zip(recodes, surveys, strict=True)]),
        list(known),
    )


def disputed(surveys: list[Survey]) -> list[int]:
    """The columns of Python objects that are numbers in some partitions and not in others."""
    return [at for at in surveys[0].columns if len({survey.columns[at].role for survey in surveys} - {None}) > 1]


def _merge_levels(found: list[Findings], n_real: int) -> tuple[list[Ints], Array]:
    """Each partition's codes for its levels, and each code's count in the first `n_real` partitions."""
    keys = b"".join(own.keys for own in found)
    merged = pa.Array.from_buffers(pa.binary(16), len(keys) // 16, [None, pa.py_buffer(keys)]).dictionary_encode()
    codes, counts = arrow.to_numpy(merged.indices), np.concatenate([own.counts for own in found[:n_real]])
    totals = np.bincount(codes[: len(counts)], counts, len(merged.dictionary))
    return np.split(codes, np.cumsum([len(own.counts) for own in found])[:-1]), totals


def merge_columns(
    meta: Frame,
    stated: dict[int, Role],
    weights: dict[int, float],
    columns: list[dict[int, Findings]],
    n_real: int,
    merge_lone: bool,
) -> tuple[Encoder, list[list[Ints]]]:
    """The encoder, and each partition's `recodes` for it. Those after the first `n_real` are samples of these."""
    roles: dict[Hashable, Role] = dict.fromkeys(meta.names, "ignored")
    numeric, categorical, recodes = [], [], [list[Ints]() for _ in columns]
    for at in columns[0]:
        found = [own[at] for own in columns]
        real, weight = found[:n_real], weights.get(at, 1.0)
        role = stated.get(at) or next((own.role for own in real if own.role), "categorical")
        may_identify = all(own.may_identify for own in real)
        if role == "numeric":
            values = [own.distinct for own in real if own.distinct is not None] if may_identify else []
            distinct, present = (
                len(_distinct(np.concatenate(values))) if values else 0,
                sum(own.present for own in real),
            )
        else:
            codes, totals = _merge_levels(found, n_real)
            distinct, present = int(np.count_nonzero(totals)), int(totals.sum())
        roles[meta.names[at]] = role = "identifier" if may_identify and mostly_distinct(distinct, present) else role
        if role == "numeric":
            numeric.append(NumericColumn(at, weight, max(own.tick for own in real)))
            numeric[-1].choose_form(
                min(own.low for own in real), max(own.high for own in real), all(own.whole for own in real)
            )
        elif role == "categorical":
            categorical.append(CategoricalColumn(at, weight, len(totals)))
            for recode, own in zip(recodes, codes, strict=True):
                recode.append(np.where((totals[own] == 1) & merge_lone, np.int32(UNMATCHED), own))
    require_measured(Schema(roles), 0)
    return Encoder(Schema(roles), meta.named, numeric, categorical), recodes
