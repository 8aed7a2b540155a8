"""A fitted model."""

import numpy as np

from cirus._types import Array, Floats, record
from cirus.model.decisions import Cut
from cirus.model.link import Link
from cirus.model.predictors import Scorer
from cirus.runtime import Runtime
from cirus.tables.encoding import Encoded
from cirus.tables.later import Batch, FittedTable


@record
class Model:
    table: FittedTable
    classes: Array
    scorer: Scorer
    link: Link | None
    """Absent if the probabilities are the scorer's own."""
    rates: Floats
    """The class rates that the probabilities stand for."""
    smallest: int
    """The class that is positive unless another is named."""
    cut: Cut | None = None
    background: Encoded | None = None
    """What explanations are measured against. A model that reads the user's table itself has none."""
    importances: Floats | None = None
    """Worked out when they are first asked for."""

    def proba(self, batch: Batch, runtime: Runtime) -> Floats:
        if batch.n_rows == 0:
            return np.empty((0, len(self.classes)))
        if self.link is None:
            return self.scorer.proba(batch, runtime)
        return self.link([self.scorer.logits(batch, runtime)])
