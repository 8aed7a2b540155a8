"""Models on different hardness samples of a raw table, blended and calibrated on held-out rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Self

from sklearn.utils import Tags

from cirus.classifiers.base import read_classes
from cirus.classifiers.deciding import DecidingClassifier
from cirus.errors import ParameterError, TooLargeError
from cirus.model.model import Model
from cirus.options import as_names, checked_weights, random_stream
from cirus.runtime import Runtime
from cirus.tables.frames import Frame, SparseFrame, as_frame
from cirus.tables.schema import Roles
from cirus.training.blending import KINDS, Blending
from cirus.training.dataset import Reading, read_dataset
from cirus.training.foreign import with_estimators_roles
from cirus.training.options import require_ordered
from cirus.training.weights import weight_argument

_MOST_SPARSE_COLUMNS = 2_000


class HardnessEnsembleClassifier(DecidingClassifier):
    """A classifier for a rare class in a raw table, with calibrated probabilities.

    A pilot model finds the rows that are hard to tell apart. Each fold draws its own sample, with the whole of each
    small class and mostly the hard rows of the large ones, and trains several kinds of model on it. The rows that the
    folds left out decide the blend, the calibration and the threshold.

    Parameters
    ----------
    estimator : classifier, optional
        Takes the place of the built-in gradient boosting: LightGBM, XGBoost, CatBoost, or any model with
        `predict_proba` and `sample_weight`. It is given numbers only.
    random_state : int, RandomState or None, default=None
        Makes the result repeatable, whatever the number of threads.
    n_jobs : int or None, default=None
        The number of threads. None means every core.
    members : "auto" or list of str, default="auto"
        The kinds of model, from "boosting", "network", "forest" and "linear". "auto" leaves the last two out of a
        large sample, and above 50 classes takes only the network and the forest.
    cv : int or splitter, default=6
        The folds. If a splitter never trains on some rows, as in time order, the final members are trained on all rows.
    monotone : dict, optional
        From a column to 1 or -1: the positive class's probability never falls, or never rises, as the column grows.
        It needs two classes, and leaves out every member but boosting.
    numeric, categorical, ignore : list of names or positions, optional
        Columns whose role is not to be inferred.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one on a terminal once the job proves slow.
    {shared parameters}

    Attributes
    ----------
    blend_ : dict
        Each kind's share of the blend.
    feature_importances_ : ndarray
        Each column's mean absolute Shapley value in log-odds, as a share of all columns' total.
    {shared attributes}

    Examples
    --------
    >>> import cirus
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, 5, weights=[0.9], random_state=0)
    >>> model = cirus.HardnessEnsembleClassifier(decisions={"recall": 0.8}, random_state=0).fit(X, y)
    >>> model.predict_proba(X).shape, bool(0 < model.threshold_ < 1)
    ((1000, 2), True)
    """

    def __init__(
        self,
        estimator: Any = None,
        decisions: Any = "probable",
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        members: Any = "auto",
        cv: Any = 6,
        positive: Any = None,
        monotone: Mapping[Any, int] | None = None,
        numeric: Any = None,
        categorical: Any = None,
        ignore: Any = None,
        order_by: Hashable = None,
        progress: bool | None = None,
    ) -> None:
        self.estimator, self.decisions, self.random_state, self.n_jobs = estimator, decisions, random_state, n_jobs
        self.members, self.cv, self.positive, self.progress = members, cv, positive, progress
        self.monotone = monotone
        self.numeric, self.categorical, self.ignore, self.order_by = numeric, categorical, ignore, order_by

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a table. A row of weight 0 is left out.

        `groups` stay together in the folds: a value for each row, or the name of a column that is then no feature.
        `groups=False` stops a column from being taken for them.
        """
        self._check_members()
        frame, runtime = as_frame(X), Runtime(self.n_jobs, self.progress)
        labels, classes = read_classes(y, frame.n_rows)
        goal, positive = self._goal_and_positive(labels, classes)
        if isinstance(frame, SparseFrame) and len(frame.names) > _MOST_SPARSE_COLUMNS:
            raise TooLargeError(
                f"the ensemble makes a sparse matrix dense, so it takes at most {_MOST_SPARSE_COLUMNS:,} columns, not "
                f"{len(frame.names):,}; reduce them, as with TruncatedSVD, or give ResampledClassifier a linear model"
            )
        roles = Roles(numeric=self.numeric, categorical=self.categorical, ignore=self.ignore)
        directions = self._directions(frame, len(classes), positive)
        # A flag or a code has an order only as a number.
        unstated = [frame.names[at] for at in directions.keys() - roles.stated(frame)[0].keys()]
        roles = replace(roles, numeric=[*as_names(roles.numeric), *unstated])
        reading = Reading(with_estimators_roles(roles, self.estimator, {}, frame), None, groups, self.order_by)
        data = read_dataset(frame, labels, checked_weights(sample_weight, frame.n_rows), reading, runtime)
        kinds = None if self.members == "auto" else as_names(self.members)
        require_ordered(data.table, "monotone", list(directions))
        monotone = {place: directions[at] for place, at in enumerate(data.table.visible) if at in directions}
        spec = Blending(self.estimator, kinds, monotone, self.cv, positive, goal, runtime)
        blended = spec.train(data, random_stream(self.random_state))
        self.blend_ = blended.shares
        model = Model(data.table, classes, blended.scorer, blended.link, data.rates, labels.smallest[-1], blended.cut)
        return self._keep(model, frame, data, blended.held_out)

    def _directions(self, frame: Frame, n_classes: int, positive: int) -> dict[int, int]:
        """Those of the second class, by the columns' positions."""
        if not isinstance(self.monotone, Mapping | None) or not set((self.monotone or {}).values()) <= {-1, 0, 1}:
            raise ParameterError(f"monotone must map columns to 1 or -1, such as {{'debt': 1}}, not {self.monotone!r}")
        stated = {frame.position(name, "monotone"): int(sign) for name, sign in (self.monotone or {}).items() if sign}
        if stated and n_classes > 2:
            raise ParameterError(f"monotone needs two classes, not {n_classes}; train on one class against the rest")
        if stated and self.members != "auto" and "boosting" not in as_names(self.members):
            raise ParameterError('only "boosting" can promise monotone, so members must include that')
        return {at: sign if positive == 1 else -sign for at, sign in stated.items()}

    def _check_members(self) -> None:
        names = as_names(self.members)
        if self.members != "auto" and not (names and all(name in KINDS for name in names)):
            raise ParameterError(f'members must be "auto", or some of {", ".join(KINDS)}, not {self.members!r}')
        if self.estimator is None:
            return
        if not hasattr(self.estimator, "predict_proba") or weight_argument(self.estimator) is None:
            raise ParameterError(
                f"estimator must have predict_proba, and take the sample_weight that undoes a hardness draw; "
                f"{self.estimator!r} does not"
            )
        if self.members != "auto" and "boosting" not in as_names(self.members):
            raise ParameterError('estimator takes the place of "boosting", so members must include that')

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
