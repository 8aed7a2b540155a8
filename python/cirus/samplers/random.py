"""Random undersampling, the baseline that every other sampler must beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cirus.samplers.base import Sampler, Selection, Task


@dataclass(kw_only=True, eq=False, repr=False)
class RandomUnderSampler(Sampler):
    """Keep a uniform sample of each class to be cut. The features are never read.

    `sample_weight_` gives each kept row the number of rows that it stands for.
    """

    replacement: bool = False

    _gives_weights: ClassVar[bool] = True

    def _select(self, task: Task) -> Selection:
        labels, chosen = task.labels, {}
        weights = np.ones(len(labels.classes))
        for code, size in task.shrinking().items():
            chosen[code] = task.random.choice(labels.members[code], size, replace=bool(self.replacement))
            weights[code] = labels.counts[code] / max(size, 1)
        rows = task.keeping(chosen)
        return Selection(rows, weights[labels.codes[rows]])
