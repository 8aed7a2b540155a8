"""The scores of a comparison, and the statistics that follow from them."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cirus import stats
from cirus._types import Floats
from cirus.evaluation.records import (
    BASELINE,
    BUDGETS,
    FLAGGED,
    LOWER_IS_BETTER,
    MEASURES,
    QUALITIES,
    Key,
    Setting,
    Trial,
)
from cirus.options import one_of
from cirus.plots.scores import Series, TableScores

ALPHA = 0.05
# With fewer flagged rows than this in a fold, precision is mostly chance.
_FEWEST_FLAGGED = 3


class Estimate(NamedTuple):
    mean: float
    margin: float
    """Half the width of a 95% interval."""


class Change(NamedTuple):
    gain: float
    """Positive is better, for the Brier score too."""
    p_value: float

    @property
    def is_clear(self) -> bool:
        return self.p_value <= ALPHA


class Budget(NamedTuple):
    flagged: float
    recall: float
    precision: float


def _direction(measure: str) -> int:
    return -1 if measure in LOWER_IS_BETTER else 1


class Scoreboard:
    def __init__(self, trials: list[Trial], settings: dict[str, Setting], measure: str) -> None:
        self.measure, self.settings = measure, settings
        self.measures = list(dict.fromkeys([*MEASURES, measure]))
        self.tables, self.classifiers, self.samplers = (
            list(dict.fromkeys(names)) for names in zip(*(trial.key for trial in trials), strict=True)
        )
        self.trials: dict[Key, list[Trial]] = {}
        for trial in trials:
            self.trials.setdefault(trial.key, []).append(trial)

    def keys(self, table: str) -> list[Key]:
        """A table's combinations, classifier by classifier."""
        own = [key for key in self.trials if key.table == table]
        return sorted(own, key=lambda key: self.classifiers.index(key.classifier))

    def title(self, measure: str | None = None) -> str:
        """A measure's name in a sentence."""
        return QUALITIES.get(measure or self.measure, measure or self.measure)

    def _table(self, table: str | None) -> str:
        table = self.tables[0] if table is None else table
        one_of("table", table, self.tables)
        return table

    @cached_property
    def results(self) -> pa.Table:
        """A tidy table: a row for each table, classifier, sampler and fold, and a column for each measure."""
        rows = [
            {
                **key._asdict(),
                "fold": trial.fold,
                "failed": trial.outcome.error is not None,
                **{measure: trial.outcome.measures.get(measure) for measure in self.measures},
                "training_rows": trial.training_rows,
                "test_rows": trial.test_rows,
                "error": trial.outcome.error,
                "warning": trial.outcome.warning,
            }
            for key, trials in self.trials.items()
            for trial in trials
        ]
        return pa.Table.from_pylist(rows)

    @cached_property
    def failures(self) -> dict[Key, str]:
        """The first error of each combination that failed in any fold. Such a combination has no scores."""
        errors: dict[Key, str] = {}
        for key, trials in self.trials.items():
            for trial in trials:
                if trial.outcome.error:
                    errors.setdefault(key, trial.outcome.error)
        return errors

    def folds(self, key: Key, measure: str) -> Floats:
        one_of("measure", measure, self.measures)
        values = np.array([trial.outcome.measures.get(measure, math.nan) for trial in self.trials[key]], dtype=float)
        return np.full(len(values), math.nan) if key in self.failures else values

    def _sizes(self, key: Key) -> tuple[int, int]:
        trials = self.trials[key]
        return sum(trial.training_rows for trial in trials), sum(trial.test_rows for trial in trials)

    def estimate(self, key: Key, measure: str) -> Estimate:
        values = self.folds(key, measure)
        values = values[~np.isnan(values)]
        mean = float(values.mean()) if len(values) else math.nan
        return Estimate(mean, stats.corrected_margin(values, *self._sizes(key)))

    def _merit(self, key: Key, measure: str) -> float:
        return self.estimate(key, measure).mean * _direction(measure)

    def scores(self, measure: str | None = None, classifier: str | None = None) -> pa.Table:
        """Mean scores with a row for each table and a column for each sampler, as `cirus.stats` takes them.

        Higher is better, so the Brier score and times are negated, as in scikit-learn's scorers.
        """
        classifier, measure = classifier or self.classifiers[0], measure or self.measure
        samplers = self._samplers_of(classifier)
        means = [[self._merit(Key(table, classifier, own), measure) for table in self.tables] for own in samplers]
        return pa.table([self.tables, *means], ["table", *samplers])

    def _samplers_of(self, classifier: str) -> list[str]:
        one_of("classifier", classifier, self.classifiers)
        return [key.sampler for key in self.keys(self.tables[0]) if key.classifier == classifier]

    def ranked(self, classifier: str) -> dict[str, Floats]:
        """What to rank samplers by: the tables' means, or one table's folds. Those that lack a score are left out."""
        scores = {}
        for sampler in self._samplers_of(classifier):
            keys = [Key(table, classifier, sampler) for table in self.tables]
            if len(keys) > 1:
                values = np.array([self._merit(key, self.measure) for key in keys])
            else:
                values = self.folds(keys[0], self.measure) * _direction(self.measure)
            if len(values) > 1 and not np.isnan(values).any():
                scores[sampler] = values
        return scores

    def change(self, key: Key, rival: Key, measure: str | None = None, against: str | None = None) -> Change | None:
        """One combination against another, by the corrected resampled t-test, if they share two folds.

        `against` is the measure to take for the rival, if it is another.
        """
        measure = measure or self.measure
        own, other = self.folds(key, measure), self.folds(rival, against or measure)
        both = ~np.isnan(own - other)
        if both.sum() < 2:
            return None
        gain = float((own - other)[both].mean()) * _direction(measure)
        return Change(gain, stats.corrected_t_test(own[both], other[both], *self._sizes(key)).p_value)

    def changes(self, measure: str | None = None, against: str | None = None) -> dict[Key, Change]:
        """Each sampler against no resampling, with Holm's adjustment for all of these comparisons."""
        resampled = [key for key in self.trials if key.sampler != BASELINE]
        tried = {key: self.change(key, key._replace(sampler=BASELINE), measure, against) for key in resampled}
        found = {key: change for key, change in tried.items() if change is not None}
        adjusted = stats.holm_adjust([change.p_value for change in found.values()])
        return {key: Change(change.gain, p) for (key, change), p in zip(found.items(), adjusted, strict=True)}

    def by_merit(self, table: str) -> list[Key]:
        """A table's combinations that have a score, best first."""
        merits = {key: self._merit(key, self.measure) for key in self.keys(table)}
        return sorted((key for key in merits if not math.isnan(merits[key])), key=lambda key: -merits[key])

    def best(self, table: str | None = None) -> Key | None:
        """The highest score, except that a sampler has to beat its classifier's baseline clearly.

        Of many samplers that change nothing, one will have the highest mean by luck.
        """
        ranked, changes = self.by_merit(self._table(table)), self.changes()
        for key in ranked:
            has_baseline = key.sampler != BASELINE and key._replace(sampler=BASELINE) in ranked
            if not has_baseline or (key in changes and changes[key].is_clear and changes[key].gain > 0):
                return key
        return None

    def _total(self, key: Key, part: str) -> Floats | None:
        parts = [getattr(trial.outcome, part) for trial in self.trials[key]]
        return None if any(own is None for own in parts) else np.sum(parts, axis=0)

    def _calibration(self, key: Key) -> Floats | None:
        """A row that was tested in several repeats counts once."""
        total, n_rows = self._total(key, "calibration"), sum(self.settings[key.table].class_sizes.values())
        return None if total is None else total / max(self._sizes(key)[1] / n_rows, 1)

    def _curve(self, key: Key) -> Floats | None:
        """The share flagged, the recall and the precision, over all folds."""
        caught, rows = self._total(key, "caught"), self._sizes(key)[1]
        if caught is None or not caught[-1]:
            return None
        enough = FLAGGED * rows >= min(_FEWEST_FLAGGED * len(self.trials[key]), rows)
        return np.array([FLAGGED, caught / caught[-1], caught / (FLAGGED * rows)])[:, enough]

    def budgets(self, table: str | None = None) -> list[Budget]:
        """What the recommended combination catches of the rare class, if it may flag only a share of the rows."""
        key = self.best(table)
        curve = None if key is None else self._curve(key)
        if curve is None:
            return []
        budgets = [Budget(*point) for point in curve.T.tolist() if point[0] in BUDGETS]
        # Once everything is caught, a larger budget says nothing new.
        return budgets[: 1 + sum(budget.recall < 0.995 for budget in budgets)]

    def plotted(self, table: str | None = None, measure: str | None = None) -> TableScores:
        """A table's scores, as `cirus.plots` draws them."""
        table, measure, best = self._table(table), measure or self.measure, self.best(table)
        series = [
            Series(
                key.classifier,
                key.sampler,
                key in self.failures,
                key.sampler != BASELINE,
                key == best,
                *self.estimate(key, measure),
                self.estimate(key, "rows_kept").mean,
                self._calibration(key),
                self._curve(key),
            )
            for key in self.keys(table)
        ]
        budgets = [budget.flagged for budget in self.budgets(table)]
        rare_class = self.settings[table].rare_class
        return TableScores(table, self.title(measure), _direction(measure) > 0, rare_class, budgets, series)
