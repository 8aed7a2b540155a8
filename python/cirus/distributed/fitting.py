"""Merges the partitions' surveys into the classes, roles, ranges and levels that one machine would find."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from cirus._types import Array, Ints
from cirus.distributed.survey import DIGEST_BYTES, Findings, LevelCounts, Survey
from cirus.errors import TableError, TooLargeError
from cirus.tables import arrow
from cirus.tables.columns import Kind, distinct, refuse_orders
from cirus.tables.encoding import CategoricalColumn, Encoder, read_columns, require_measured
from cirus.tables.frames import Frame, wrap
from cirus.tables.labels import Labels, labels_from_codes
from cirus.tables.levels import Order, common_order
from cirus.tables.numeric import NumericColumn
from cirus.tables.schema import Role, Schema, infer_role
from cirus.tables.spelling import UNMATCHED

MAX_ROWS = 2**32 - 2


def merge_labels(surveys: list[Survey]) -> Labels:
    if not surveys:
        raise TableError("the table has no rows")
    n_rows = sum(len(survey.label_codes) for survey in surveys)
    if n_rows > MAX_ROWS:
        raise TooLargeError(f"the table has {n_rows:,} rows; the limit is {MAX_ROWS:,}")
    known: dict[Any, int] = {}
    codes = []
    for survey in surveys:
        recode = [known.setdefault(value, len(known)) for value in survey.label_values]
        codes.append(np.array([*recode, -1], np.int32)[survey.label_codes])
    return labels_from_codes(np.concatenate(codes), list(known))


class MergedColumn:
    """One column of all partitions. It answers what `infer_role` asks of a column in memory."""

    def __init__(self, name: Hashable, findings: list[Findings]) -> None:
        # A partition without a value says nothing of the column's type.
        self.name, self._found = name, [own for own in findings if own.present] or findings
        kinds = {own.kind for own in self._found}
        # Python objects may be numbers in one partition and text in another.
        self._is_mixed = len(kinds) > 1
        self.kind: Kind = "category" if self._is_mixed else kinds.pop()
        self.is_enum = any(own.is_enum for own in self._found)
        self._orders = set().union(*(own.orders for own in findings))

    @cached_property
    def order(self) -> Order | None:
        return common_order(self._orders) if all(own.orders for own in self._found) else None

    def holds_text(self) -> bool:
        return all(own.holds_text for own in self._found)

    def holds_integers(self) -> bool:
        return not self._is_mixed and all(own.holds_integers for own in self._found)

    def count_values(self) -> tuple[int, int]:
        present = sum(own.present for own in self._found)
        if self.kind == "number":
            numbers = [own.distinct_numbers for own in self._found if own.distinct_numbers is not None]
            return len(distinct(np.concatenate(numbers))), present
        _, totals = _merge_levels([own.levels for own in self._found if own.levels is not None])
        return int(np.count_nonzero(totals)), present

    def as_numeric(self, position: int, weight: float) -> NumericColumn:
        if self.order is not None:
            used = set().union(*(own.ordered_levels for own in self._found))
            places = [at for at, level in enumerate(self.order) if level in used]
            form = NumericColumn(position, weight, order=self.order)
            form.fit_range(min(places, default=math.inf), max(places, default=-math.inf))
            return form
        if self._orders:
            refuse_orders(self.name)
        ranges = [own.range for own in self._found if own.range is not None]
        form = NumericColumn(position, weight, tick=min(own.tick for own in ranges))
        # Times are measured in the finest of the partitions' units.
        scales = [own.tick // form.tick if form.tick else 1 for own in ranges]
        low = min(own.low * scale for own, scale in zip(ranges, scales, strict=True))
        high = max(own.high * scale for own, scale in zip(ranges, scales, strict=True))
        steps = [own.steps_in_one for own in ranges]
        form.fit_range(low, high, max(steps) if all(steps) else 0)
        return form


def _merged(features: Frame, surveys: list[Survey], position: int) -> MergedColumn:
    return MergedColumn(features.names[position], [survey.columns[position] for survey in surveys])


def merge_roles(features: Frame, stated: dict[int, Role], surveys: list[Survey]) -> Schema:
    roles = [stated.get(at) or infer_role(_merged(features, surveys, at)) for at in range(len(features.names))]
    schema = Schema(dict(zip(features.names, roles, strict=True)))
    require_measured(schema, sum(len(survey.label_codes) for survey in surveys))
    return schema


def lacks_levels(schema: Schema, surveys: list[Survey]) -> bool:
    """Whether a partition took a categorical column for something else, as when its codes repeat only in others."""
    categorical = [at for at, role in enumerate(schema.values()) if role == "categorical"]
    return any(survey.columns[at].levels is None for survey in surveys for at in categorical)


def _merge_levels(counted: Sequence[LevelCounts], others: Sequence[LevelCounts] = ()) -> tuple[list[Ints], Array]:
    """Each part's codes for its levels, and each code's count in the `counted` parts."""
    parts = [*counted, *others]
    digests = b"".join(part.digests for part in parts)
    column = pa.Array.from_buffers(pa.binary(DIGEST_BYTES), len(digests) // DIGEST_BYTES, [None, pa.py_buffer(digests)])
    merged = column.dictionary_encode()
    codes, counts = arrow.to_numpy(merged.indices), np.concatenate([part.counts for part in counted])
    totals = np.bincount(codes[: len(counts)], counts, len(merged.dictionary))
    return np.split(codes, np.cumsum([len(part.counts) for part in parts])[:-1]), totals


def fit_encoder(
    features: Frame, schema: Schema, weights: dict[int, float], surveys: list[Survey], merge_lone_levels: bool
) -> tuple[Encoder, list[list[Ints]]]:
    """The encoder, and the `recodes` for it of each partition and then of each partition's sample.

    A level that only one row has matches nothing, so with `merge_lone_levels` all of those share one code.
    """
    encoder = Encoder(schema, features.named, [], [])
    samples = [wrap(survey.sample) for survey in surveys]
    recodes = [list[Ints]() for _ in range(2 * len(surveys))]
    for at, role in enumerate(schema.values()):
        if role == "numeric":
            encoder.numeric.append(_merged(features, surveys, at).as_numeric(at, weights.get(at, 1.0)))
        elif role == "categorical":
            counted = [levels for survey in surveys if (levels := survey.columns[at].levels) is not None]
            sampled = [LevelCounts.of(read_columns(sample, [at])[0].as_levels()) for sample in samples]
            codes, totals = _merge_levels(counted, sampled)
            encoder.categorical.append(CategoricalColumn(at, weights.get(at, 1.0), len(totals)))
            for recode, own in zip(recodes, codes, strict=True):
                recode.append(np.where(totals[own] == 1, np.int32(UNMATCHED), own) if merge_lone_levels else own)
    return encoder, recodes
