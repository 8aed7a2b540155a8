"""The built-in kinds of model. Each is fitted to a sample, and gives a blend of one member."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from cirus._types import Array, Floats
from cirus.features import views
from cirus.features.matrix import Feature
from cirus.model.predictors import Blend, Estimator, Member, Network, Trees
from cirus.training.arrays import boosting_arrays, forest_arrays, linear_arrays
from cirus.training.network import train_network
from cirus.training.sample import Sample

Learner: TypeAlias = Callable[[Sample], Blend]

# A forest's leaves each hold a number for each class.
_CELLS_IN_A_TREE = 2**17


def learn(learner: Learner, sample: Sample) -> Blend:
    """Rows of one class teach nothing, so they give the table's rates."""
    if np.ptp(sample.codes) == 0:
        return Blend(np.log(sample.rates + 1e-12), sample.variables.items, [])
    return learner(sample)


def as_blend(sample: Sample, features: list[Feature], predictor: Trees | Network | Estimator, is_binary: bool) -> Blend:
    """Its outputs are for the classes that the sample has; if `is_binary`, only for the second of two.

    Any other class gets its rate.
    """
    seen, logs = np.unique(sample.codes), np.log(sample.rates + 1e-12)
    offsets = logs - (logs[seen[0]] if is_binary else logs[seen].mean())
    offsets[seen] = 0
    member = Member(features, predictor, seen[1:].tolist() if is_binary else seen.tolist())
    return Blend(offsets, sample.variables.items, [member])


def _boost(sample: Sample, features: list[Feature], matrix: Array, **options: Any) -> Blend:
    matrix[:, np.isnan(matrix).all(axis=0)] = 0  # It refuses a column without a value.
    model = HistGradientBoostingClassifier(l2_regularization=1, early_stopping=False, random_state=sample.seed)
    model.set_params(**options).fit(matrix, sample.codes, sample.weights)
    return as_blend(sample, features, boosting_arrays(model, matrix), len(model.classes_) == 2)


def _vote(sample: Sample, model: Any, view: views.View, floors: Floats) -> Blend:
    features, matrix = sample.inputs(view)
    model.fit(matrix, sample.codes, sample.weights)
    trees = forest_arrays(getattr(model, "estimators_", [model]), floors[model.classes_])
    return as_blend(sample, features, trees, is_binary=False)


def _line(sample: Sample, model: Any, features: list[Feature], matrix: Array) -> Blend:
    model.fit(matrix, sample.codes, sample.weights)
    return as_blend(sample, features, linear_arrays(model), len(model.classes_) == 2)


def boosting(
    sample: Sample,
    leaves: int,
    trees: int,
    rate: float = 0.09,
    columns: float = 0.3,
    monotone: Mapping[int, int] | None = None,
) -> Blend:
    """Each split chooses among the share `columns` of the features."""
    view = views.for_boosting(sample.variables, sample.encodings, np.random.default_rng(sample.seed))
    features, matrix = sample.inputs(view)
    return _boost(
        sample,
        features,
        matrix,
        max_iter=trees,
        learning_rate=rate,
        max_leaf_nodes=leaves,
        max_features=min(max(columns, 3 / len(features)), 1.0),
        min_samples_leaf=int(np.clip(len(matrix) // 25, 2, 20)),
        monotonic_cst=sample.directions(features, monotone) if monotone else None,
    )


def extra_trees(sample: Sample, trees: int = 24) -> Blend:
    """Grown in full. Their votes can be 0, so a little of each class is added to them."""
    view, most_leaves = views.for_a_forest(sample.variables, sample.encodings), _CELLS_IN_A_TREE // len(sample.rates)
    model = ExtraTreesClassifier(
        trees,
        max_features=min(max(1 / 3, 3 / max(len(view), 1)), 1.0),
        max_leaf_nodes=None if len(sample.codes) <= most_leaves else max(most_leaves, 2),
        random_state=sample.seed,
    )
    floors = np.full(len(sample.rates), 0.1 * sample.rates.min() + 0.003 / np.sqrt(len(sample.rates) / 2))
    return _vote(sample, model, view, floors)


def broken_lines(sample: Sample) -> Blend:
    """A logistic model with a broken line for each number."""
    model = LogisticRegression(tol=1e-4, max_iter=1000)
    # scikit-learn 1.10 replaces C by its reciprocal.
    model.set_params(**{"alpha": 10.0} if "alpha" in model.get_params() else {"C": 0.1})
    return _line(sample, model, *sample.inputs(views.for_broken_lines(sample.variables, sample.encodings)))


def network(sample: Sample) -> Blend:
    features, matrix = sample.inputs(views.for_a_network(sample.variables, sample.encodings))
    seen, codes = np.unique(sample.codes, return_inverse=True)
    # Large weights would make its steps erratic, so it takes the draw as offsets.
    offsets = np.zeros((len(codes), len(seen))) if sample.chances is None else np.log(sample.chances[:, seen])
    layers, kept = train_network(matrix, codes, sample.stated_weights, offsets, sample.seed)
    return as_blend(sample, [features[at] for at in kept], layers, is_binary=False)


def plain_boosting(sample: Sample, trees: int = 200, rate: float = 0.05) -> Blend:
    view = views.for_boosting(sample.variables, sample.encodings)
    inputs = sample.inputs(views.with_indicators(sample.variables, view))
    return _boost(sample, *inputs, max_iter=trees, learning_rate=rate, max_leaf_nodes=15)


BY_NAME = ("boosting", "logistic", "forest", "tree", "bayes", "svm")


def by_name(sample: Sample, name: str, floor: float, threads: int) -> Blend:
    """The models that `ResampledClassifier` takes by name. `floor` is added to probabilities that can be 0."""
    if name == "boosting":
        return plain_boosting(sample)
    if name in ("forest", "tree"):
        forest = RandomForestClassifier(min_samples_leaf=2, random_state=0, n_jobs=threads)
        model = forest if name == "forest" else DecisionTreeClassifier(min_samples_leaf=5, random_state=0)
        calendar = [encoding for encoding in sample.encodings if encoding.variable not in sample.variables.columns]
        view = [*views.one_for_each_column(sample.variables, sample.encodings), *calendar]
        return _vote(sample, model, view, np.full(len(sample.rates), floor))
    features, matrix = sample.inputs(views.one_hot(sample.variables, sample.encodings))
    if name == "bayes":
        # Without any variance it would divide by 0.
        matrix[0] += 0 if np.ptp(matrix, axis=0).any() else 1
        bayes = GaussianNB(var_smoothing=1e-2).fit(matrix.astype(float), sample.codes, sample.weights)
        return as_blend(sample, features, Estimator(bayes, bayes.classes_, floor), is_binary=False)
    model = LogisticRegression(max_iter=1000) if name == "logistic" else LinearSVC(random_state=0)
    return _line(sample, model, features, matrix.astype(float))
