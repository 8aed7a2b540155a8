"""The scores of a comparison, and what follows from them."""

import math
import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from cirus import stats
from cirus._types import Floats
from cirus.evaluation.fold import Outcome
from cirus.options import one_of
from cirus.text import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINE = "none"
ALPHA = 0.05
QUALITIES = {
    "average_precision": "average precision",
    "auc": "AUC",
    "non_error_rate": "non-error rate",
    "shifted_non_error_rate": "non-error rate at a moved threshold",
    "precision": "precision",
    "f_measure": "F-measure",
    "true_positive_rate": "true-positive rate",
    "true_negative_rate": "true-negative rate",
    "brier_score": "Brier score",
}
MEASURES = [*QUALITIES, "imbalance_ratio", "rows_kept", "sampling_seconds", "training_seconds", "test_seconds"]


@dataclass(frozen=True)
class Trial:
    table: str
    sampler: str
    fold: int
    training_rows: int
    test_rows: int
    outcome: Outcome
    warning: str | None


class Key(NamedTuple):
    table: str
    classifier: str
    sampler: str


class Estimate(NamedTuple):
    mean: float
    margin: float
    """Half the width of a 95% interval."""


class Change(NamedTuple):
    gain: float
    """Over no resampling. Positive is better, for the Brier score too."""
    p_value: float
    """Adjusted for all the comparisons made."""


class Comparison:
    """What `compare` returns. Printing it gives the verdict and the mean scores."""

    def __init__(self, trials: list[Trial], measure: str) -> None:
        self.measure = measure
        self.trials: dict[Key, list[Trial]] = defaultdict(list)
        for trial in trials:
            self.trials[Key(trial.table, trial.outcome.classifier, trial.sampler)].append(trial)
        self.trials = dict(self.trials)
        self.tables, self.classifiers, self.samplers = (
            list(dict.fromkeys(names)) for names in zip(*self.trials, strict=True)
        )

    @cached_property
    def results(self) -> pa.Table:
        """A tidy table: a row for each table, classifier, sampler and fold, and a column for each measure."""
        rows = [
            {
                **key._asdict(),
                "fold": trial.fold,
                "failed": trial.outcome.error is not None,
                **{measure: trial.outcome.measures.get(measure) for measure in MEASURES},
                "training_rows": trial.training_rows,
                "test_rows": trial.test_rows,
                "error": trial.outcome.error,
                "warning": trial.warning,
            }
            for key, trials in self.trials.items()
            for trial in trials
        ]
        return pa.Table.from_pylist(rows)

    @cached_property
    def failures(self) -> dict[Key, str]:
        """The first error of each combination that failed in any fold. Such a combination has no scores."""
        errors = {
            key: [trial.outcome.error for trial in trials if trial.outcome.error] for key, trials in self.trials.items()
        }
        return {key: found[0] for key, found in errors.items() if found}

    def folds(self, key: Key, measure: str) -> Floats:
        one_of("measure", measure, MEASURES)
        values = np.array([trial.outcome.measures.get(measure, math.nan) for trial in self.trials[key]], dtype=float)
        return values * math.nan if key in self.failures else values

    def _sizes(self, key: Key) -> tuple[int, int]:
        return sum(trial.training_rows for trial in self.trials[key]), sum(
            trial.test_rows for trial in self.trials[key]
        )

    def estimate(self, key: Key, measure: str) -> Estimate:
        values = self.folds(key, measure)
        values = values[~np.isnan(values)]
        return Estimate(
            float(values.mean()) if len(values) else math.nan, stats.corrected_margin(values, *self._sizes(key))
        )

    def scores(self, measure: str | None = None, classifier: str | None = None) -> pa.Table:
        """Mean scores with a row a table and a column a sampler, as `cirus.stats` takes them."""
        classifier = classifier or self.classifiers[0]
        one_of("classifier", classifier, self.classifiers)
        means = [
            [self.estimate(Key(table, classifier, sampler), measure or self.measure).mean for table in self.tables]
            for sampler in self.samplers
        ]
        return pa.table([self.tables, *means], ["table", *self.samplers])

    def changes(self, measure: str | None = None, against: str | None = None) -> dict[Key, Change]:
        """Each sampler against no resampling, by the corrected resampled t-test with Holm's adjustment.

        `against` is the measure to take for the baseline, if it is another.
        """
        measure, found = measure or self.measure, {}
        for key in self.trials:
            own, base = self.folds(key, measure), self.folds(key._replace(sampler=BASELINE), against or measure)
            both = ~np.isnan(own - base)
            if key.sampler != BASELINE and both.sum() > 1:
                gain = float((own - base)[both].mean()) * (-1 if measure == "brier_score" else 1)
                found[key] = Change(gain, stats.corrected_t_test(own[both], base[both], *self._sizes(key)).p_value)
        adjusted = stats.holm_adjust([change.p_value for change in found.values()])
        return {key: Change(change.gain, p) for (key, change), p in zip(found.items(), adjusted, strict=True)}

    def _where(self, key: Key) -> str:
        return f"{key.sampler} with {key.classifier}" + (f" on {key.table}" if len(self.tables) > 1 else "")

    @property
    def verdict(self) -> str:
        """The conclusion in plain words. Its first sentence stands alone."""
        return " ".join(self.sentences())

    def sentences(self) -> list[str]:
        changes, name = self.changes(), QUALITIES[self.measure]
        better, worse = _significant(changes, 1), _significant(changes, -1)
        if not changes:
            said = ["No verdict: no sampler could be scored beside the baseline on two folds or more."]
        elif better:
            best = max(better, key=lambda key: changes[key].gain)
            said = [
                f"Resampling beat the baseline on {name} in {len(better)} of {len(changes)} comparisons.",
                f"The largest gain over no resampling was {changes[best].gain:.3f}, by {self._where(best)}.",
            ]
        else:
            said = [f"No sampler beat the baseline on {name}.", "The baseline is to train on all rows as they are."]
        if worse:
            worst = min(worse, key=lambda key: changes[key].gain)
            said.append(
                f"Resampling did worse in {len(worse)} of {len(changes)}, "
                f"by up to {-changes[worst].gain:.3f} ({self._where(worst)})."
            )
        if raised := _significant(self.changes("non_error_rate"), 1):
            beyond = set(raised) & set(_significant(self.changes("non_error_rate", "shifted_non_error_rate"), 1))
            said.append(
                f"It raised the non-error rate in {len(raised)}, and in {len(beyond) or 'none'} of those by more "
                "than moving the baseline's decision threshold does."
            )
        if self.failures:
            said.append(f"{len(self.failures)} of {len(self.trials)} combinations failed, and have no scores.")
        return said

    def __repr__(self) -> str:
        shown = list(dict.fromkeys([self.measure, "auc", "non_error_rate", "brier_score"]))
        rows = [["table", "classifier", "sampler", *(QUALITIES[measure] for measure in shown), "rows kept"]]
        for key in sorted(
            self.trials, key=lambda key: (self.tables.index(key.table), self.classifiers.index(key.classifier))
        ):
            means = [f"{self.estimate(key, measure).mean:.3f}".replace("nan", "-") for measure in shown]
            rows.append(
                [*key, *means, "failed" if key in self.failures else f"{self.estimate(key, 'rows_kept').mean:,.0f}"]
            )
        failures = [f"{self._where(key)} failed: {error}" for key, error in self.failures.items()]
        return "\n".join([self.verdict, "", aligned(rows, text_columns=3), *failures])

    def figures(self) -> "dict[str, Figure]":
        """The report's plots, by title. `cirus.plots` makes them one at a time."""
        from cirus.evaluation.report import figures

        return figures(self)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report, as one page that needs no other file. It is also written to `path`, if one is given."""
        from cirus.evaluation.report import render
        from cirus.io.writing import replacing

        page = render(self)
        if path is not None:
            with replacing(path) as file:
                file.write(page.encode(errors="replace"))
        return page


def _significant(changes: dict[Key, Change], sign: int) -> list[Key]:
    return [key for key, change in changes.items() if change.p_value <= ALPHA and change.gain * sign > 0]
