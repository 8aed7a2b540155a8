"""What `compare` returns."""

import os
import textwrap
from html import escape
from typing import TYPE_CHECKING, Any

from cirus.errors import MissingExtraError, TableError
from cirus.evaluation import recipe, report, verdict
from cirus.evaluation.records import Key, Setting, Trial
from cirus.evaluation.scoreboard import Scoreboard
from cirus.io.writing import replacing
from cirus.text import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Scoreboard):
    """The scores of `compare`, and what to do about them. Print it, or show it in a notebook.

    Attributes
    ----------
    verdict : str
        For each table its classes, one recommendation and the code that runs it; then whether resampling helped.
    results : pyarrow.Table
        A row for each table, classifier, sampler and fold, and a column for each measure.
    failures : dict
        The first error of each (table, classifier, sampler) that failed.
    tables, classifiers, samplers : list of str
        The names of what was compared.
    measure : str
        What decided the verdict.

    Examples
    --------
    >>> import cirus
    >>> table = [{"x": x % 37, "y": x % 37 > 30} for x in range(200)]
    >>> comparison = cirus.compare(table, "y", samplers=[], classifiers=["bayes"], cv=2, repeats=1)
    >>> comparison.samplers
    ['none', 'class_weights', 'random']
    """

    def __init__(
        self, trials: list[Trial], settings: dict[str, Setting], measure: str, recipes: dict[Key, recipe.Recipe]
    ) -> None:
        super().__init__(trials, settings, measure)
        self._recipes = {table: recipes[key] for table in self.tables if (key := self.best(table)) is not None}

    def best_estimator(self, table: str | None = None) -> Any:
        """An unfitted estimator for the recommended combination.

        Parameters
        ----------
        table : str, optional
            By default the first.

        Returns
        -------
        HardnessEnsembleClassifier or ResampledClassifier
            It takes the raw table without its target, and leaves out the columns of `groups` and `order_by` itself.
        """
        table = self._table(table)
        if table not in self._recipes:
            raise TableError("no combination has a score, so none is recommended; see the comparison's failures")
        return self._recipes[table].build()

    def _code(self) -> dict[str, str]:
        return {
            table: recipe.code(made, self.settings[table], table if len(self.tables) > 1 else None)
            for table, made in self._recipes.items()
        }

    @property
    def verdict(self) -> str:
        paragraphs, code = [], self._code()
        for table in self.tables:
            advice = verdict.advise(self, table)
            paragraphs += [advice.facts, " ".join([advice.recommendation, *advice.reasons])]
            paragraphs += [textwrap.indent(code.get(table, ""), "    "), advice.caution or ""]
        paragraphs.append(" ".join(verdict.on_resampling(self)))
        return "\n\n".join(filter(None, paragraphs))

    def __repr__(self) -> str:
        paragraphs = [self.verdict]
        for table in self.tables:
            if rows := verdict.budget_rows(self, table):
                where = f"{table}: " if len(self.tables) > 1 else ""
                caption = verdict.budget_caption(self.settings[table])
                paragraphs.append(f"{where}{caption}\n{aligned(rows, text_columns=0)}")
        return "\n\n".join([*paragraphs, "\n".join(verdict.score_lines(self))])

    def _repr_html_(self) -> str:
        try:
            return report.fragment(self, self._code())
        except MissingExtraError:
            return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'

    def figures(self) -> "dict[str, Figure]":
        """The report's plots, by title. `cirus.plots` makes them one at a time."""
        return report.figures(self)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report, as one page that needs no other file. It is also written to `path`, if one is given."""
        page = report.page(self, self._code())
        if path is not None:
            with replacing(path) as file:
                file.write(page.encode(errors="replace"))
        return page
