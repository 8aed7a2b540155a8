"""`compare`: every sampler with every classifier, on every fold of every table."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from cirus.classifiers.resampled import MODELS
from cirus.errors import ParameterError, quote, suggest
from cirus.evaluation.comparison import Comparison
from cirus.evaluation.measuring import read_measure
from cirus.evaluation.problem import Problem, Validation, load
from cirus.evaluation.recipe import is_ensemble, recipe
from cirus.evaluation.records import BASELINE, CLASS_WEIGHTS, ENSEMBLE, Key, Trial
from cirus.evaluation.trial import try_on_fold
from cirus.options import random_stream
from cirus.runtime import Progress, Runtime
from cirus.sampling.folds import read_sampler
from cirus.sampling.methods import method_name
from cirus.search.distances import Metric
from cirus.training.learners import BY_NAME
from cirus.training.weights import weight_argument


def compare(
    tables: Any,
    target: Hashable | Mapping[str, Hashable],
    samplers: Any = ("cirus", "hardness", "tomek", "smote"),
    classifiers: Any = ("boosting", "logistic", "ensemble"),
    cv: Any = 5,
    *,
    repeats: int = 2,
    groups: Hashable | None = None,
    order_by: Hashable | None = None,
    positive: Any = None,
    metric: Metric | Mapping[str, Metric] = "heom",
    measure: Any = "average_precision",
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Find out by cross-validation which model to use, and whether resampling helps it.

    All sampling and fitting is done inside each training fold.

    Parameters
    ----------
    tables : table, path, or a list or dict of them
        Each with its target column.
    target : name or position
        The column with the classes. This, `positive` and `metric` may be dictionaries by table.
    samplers : list or dict
        Names, samplers, or lists of those to run in turn. No resampling ("none"), class weights ("class_weights")
        and random undersampling ("random") are always included.
    classifiers : list or dict
        Estimators, which are given the table's own rows, or names: "boosting", "logistic", "forest", "tree", "bayes",
        "svm", "knn", "cnac", and "ensemble" for `HardnessEnsembleClassifier`, which draws its own samples.
    cv : int or splitter, default=5
        The number of stratified folds, or of periods to test on.
    repeats : int, default=2
        How often to split anew, where the folds are random.
    groups : name or position, optional
        A column whose equal values stay in one fold. It is not a feature. By default that is a column which is named as
        an identifier and whose repeated values each have one class, if there is one; False stops that.
    order_by : name or position, optional
        A column of dates or numbers. Each fold is tested on rows after those it was trained on. It is not a feature.
    positive : label, optional
        The class that is looked for. The default is the smaller of two, or with more classes each in turn.
    metric : str, HEOM, Gower, HVDM, Euclidean or callable, default="heom"
        The distance and the columns' roles, for whatever is given by name.
    measure : str or callable, default="average_precision"
        What decides the verdict: a column of `Comparison.results`, or a scikit-learn scorer or its name.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and the samplers and models that are given by name.
    n_jobs : int or None, default=None
        The number of threads, for samplers and models alike. None means every core.
    progress : bool or None, default=None
        Whether to show a progress bar. None shows one on a terminal once the job proves slow.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import cirus, numpy as np, pyarrow as pa
    >>> x = np.random.default_rng(0).normal(size=300)
    >>> table = pa.table({"x": x, "y": x > 1})
    >>> comparison = cirus.compare(table, "y", samplers=["cirus"], classifiers=["logistic"], cv=3, repeats=1)
    >>> comparison.best_estimator()
    ResampledClassifier(estimator='logistic')
    """
    measure, scorers = read_measure(measure)
    random, threads = random_stream(random_state), None if n_jobs is None else Runtime(n_jobs).threads
    methods = {BASELINE: None, CLASS_WEIGHTS: CLASS_WEIGHTS, "random": "random"} | _by_name(samplers, _sampler_name)
    models = _by_name(classifiers, _classifier_name)
    if read_sampler(methods[BASELINE]) is not None or not models:
        raise ParameterError(f"give at least one classifier, and leave the name {quote(BASELINE)} to the baseline")
    methods[BASELINE] = None
    validation = Validation(cv=cv, repeats=repeats, groups=groups, order_by=order_by, random=random)
    foreign = any(not isinstance(model, str) for model in models.values())
    problems = []
    for name, table in _named_tables(tables).items():
        own_target, own_metric, own_positive = (_of_table(name, value) for value in (target, metric, positive))
        if isinstance(table, str | os.PathLike):
            table = load(table, own_target, own_metric, foreign)
        problems.append(Problem(name, table, own_target, own_metric, own_positive, validation))
    seed = int(random_state if isinstance(random_state, Integral) else random.randint(2**31))
    recipes = {
        Key(problem.name, name, method): recipe(model, sampler, problem.setting, measure, seed)
        for problem in problems
        for method, sampler in methods.items()
        for name, model in models.items()
        if _is_tried(model, sampler)
    }
    runs = [
        (problem, key, number, train, test)
        for problem in problems
        for number, (train, test) in enumerate(problem.folds)
        for key in recipes
        if key.table == problem.name
    ]
    trials: list[Trial] = []
    with threadpool_limits(threads), Progress("comparing", len(runs), progress, "models") as bar:
        for problem, key, number, train, test in runs:
            outcome = try_on_fold(recipes[key], problem, train, test, scorers, threads)
            trials.append(Trial(key, number, len(train), len(test), outcome))
            bar.advance(1)
    return Comparison(trials, {problem.name: problem.setting for problem in problems}, measure, recipes)


def _of_table(name: str, value: Any) -> Any:
    if isinstance(value, Mapping) and name not in value:
        raise ParameterError(f"a dictionary by table has no entry for {quote(name)}; {suggest(name, value)}")
    return value[name] if isinstance(value, Mapping) else value


def _is_tried(model: Any, sampler: Any) -> bool:
    """The ensemble draws its own samples, and some models take no weights."""
    if sampler is None or is_ensemble(model):
        return sampler is None
    return sampler != CLASS_WEIGHTS or model in BY_NAME or (not isinstance(model, str) and bool(weight_argument(model)))


def _sampler_name(sampler: Any) -> str:
    if sampler == CLASS_WEIGHTS:
        return CLASS_WEIGHTS
    if read_sampler(sampler) is None:
        return BASELINE
    if isinstance(sampler, list | tuple):
        return " + ".join(map(_sampler_name, sampler))
    return method_name(sampler) if isinstance(sampler, str) else type(sampler).__name__


def _classifier_name(classifier: Any) -> str:
    known = (*MODELS, ENSEMBLE)
    if classifier not in known if isinstance(classifier, str) else not hasattr(classifier, "fit"):
        raise ParameterError(f"unknown classifier {classifier!r}; {suggest(classifier, known)}")
    return classifier if isinstance(classifier, str) else type(classifier).__name__


def distinct_names(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, item in pairs:
        key, count = name, 1
        while key in named:
            count += 1
            key = f"{name} {count}"
        named[key] = item
    return named


def _by_name(items: Any, name_of: Callable[[Any], str]) -> dict[str, Any]:
    if isinstance(items, Mapping):
        for item in items.values():
            name_of(item)  # It refuses what is neither a name nor an estimator.
        return {str(name): item for name, item in items.items()}
    return distinct_names((name_of(item), item) for item in (items if isinstance(items, list | tuple) else [items]))


def _named_tables(tables: Any) -> dict[str, Any]:
    if isinstance(tables, Mapping):
        return {str(name): table for name, table in tables.items()}
    several = isinstance(tables, list | tuple) and len(tables) > 0 and not isinstance(tables[0], list | tuple | dict)
    listed = tables if several else [tables]
    return distinct_names(
        (Path(table).stem if isinstance(table, str | os.PathLike) else "table", table) for table in listed
    )
