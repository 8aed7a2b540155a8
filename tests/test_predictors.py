"""The core's predictions against their plain NumPy twin, and the arrays against the models that they came from."""

import datetime as dt
from functools import cache

import cirus
import numpy as np
import pandas as pd
import pytest
from cirus.errors import CirusError
from cirus.features.matrix import Variable, slots
from cirus.model.predictors import Network
from cirus.runtime import Runtime
from cirus.tables.encoding import Encoded
from cirus.training import arrays
from cirus.training.network import backpropagate
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

OPERATIONS = {"difference": np.subtract, "sum": np.add, "ratio": np.divide, "product": np.multiply}


def twin_variables(variables, rows):
    """Each variable's slots and values."""
    found = []
    for kind, first, second, values in variables:
        numbers = None
        if kind == "category":
            codes = rows.codes[:, first]
            slot = np.select([codes == -1, codes < 0], [0, 1], codes + 2)
        elif kind == "cross":
            cells = {cell: 2 + place for place, cell in enumerate(values)}
            pairs = zip(found[first][0], found[second][0], strict=True)
            slot = np.array([cells.get(a * variables[second].n_slots + b, 1) for a, b in pairs])
        elif kind in ("hour", "weekday", "month"):
            times = pd.to_datetime(rows.numbers[:, first] * values[0] + values[1], unit="h").round("s")
            parts = {"hour": times.hour, "weekday": (times.day_of_week + 4) % 7, "month": times.month - 1}
            slot = np.nan_to_num(parts[kind].to_numpy(float) + 2).astype(int)
        else:
            with np.errstate(all="ignore"):
                numbers = rows.numbers[:, first]
                if kind != "number":
                    numbers = OPERATIONS[kind](numbers, rows.numbers[:, second])
                    numbers = np.where(abs(numbers) < 1e100, numbers, np.nan)
            slot = np.where(np.isnan(numbers), 0, 2 + np.searchsorted(values, numbers))
        found.append((slot, numbers))
    return found


def twin_feature(feature, slot, numbers):
    if feature.form in ("lookup", "indicator"):
        return feature.values[slot] if feature.form == "lookup" else slot == feature.values[0]
    centre, spread, fill = feature.values
    scaled = np.where(np.isnan(numbers), fill, (numbers - centre) / spread).clip(-1e30, 1e30)
    excess = np.clip(abs(scaled) - 3, 0, 1e6)
    return scaled if feature.form == "scaled" else scaled.clip(-3, 3) + np.sign(scaled) * np.log1p(excess) / 2


def twin_outputs(predictor, matrix, n_outputs):
    if isinstance(predictor, Network):
        for depth, layer in enumerate(predictor.layers):
            matrix = (np.maximum(matrix, 0) if depth else matrix.astype(float)) @ layer[:-1] + layer[-1]
        return matrix
    sums = np.zeros((len(matrix), n_outputs))
    for number, root in enumerate(predictor.roots):
        places = np.full(len(matrix), root)
        while len(walking := np.flatnonzero(places >= 0)):
            nodes = places[walking]
            values = matrix[walking, predictor.features[nodes]]
            right = np.where(
                np.isnan(values), predictor.missing_goes_right[nodes], values > predictor.thresholds[nodes]
            )
            places[walking] = predictor.children[nodes, right.astype(int)]
        outputs = slice(None) if predictor.leaves.shape[1] == n_outputs else [number % n_outputs]
        sums[:, outputs] += predictor.leaves[~places]
    return np.log(sums + predictor.floors) if len(predictor.floors) else sums


def twin_logits(blend, rows):
    variables, logits = twin_variables(blend.variables, rows), np.tile(blend.offsets, (len(rows.codes), 1))
    for features, predictor, classes, weight in blend.members:
        matrix = np.column_stack([twin_feature(feature, *variables[feature.variable]) for feature in features])
        logits[:, classes] += weight * twin_outputs(predictor, matrix.astype(np.float32), len(classes))
    return logits


def orders(n_rows, seed, n_classes):
    random = np.random.default_rng(seed)
    price, size = np.exp(random.normal(size=(2, n_rows)))
    shop, plan = random.integers(0, 20, n_rows), random.integers(0, 5, n_rows)
    at = pd.to_datetime(random.integers(0, 24 * 900, n_rows), unit="h")
    risk = 2 * np.log(price / size) + 4 * ((shop + plan) % 3 == 0) + 2 * (at.day_of_week == 6) + 2 * (at.hour < 6)
    X = pd.DataFrame({"price": price, "size": size, "shop": shop.astype(str), "plan": plan.astype(str), "at": at})
    y = np.digitize(risk + random.normal(size=n_rows), [4.5, 2.5][: n_classes - 1][::-1])
    return X.mask(random.random(X.shape) < 0.03), y


@cache
def fitted(name, n_classes):
    model = cirus.HardnessEnsembleClassifier(members=name, cv=2, random_state=0)
    if name not in ("boosting", "network", "forest", "linear"):
        model = cirus.ResampledClassifier(name, calibrate=False)
    model = model.fit(*orders(2500, 0, n_classes))._model
    later = orders(300, 1, n_classes)[0]
    later.loc[:3, "shop"], later.loc[2:5, "price"], later.loc[4:8, "size"] = "new", 1e300, 0
    return model.scorer, model.table.read(later)


@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["boosting", "network", "forest", "linear", "tree"])
def test_the_core_equals_its_twin_in_a_block_and_row_by_row(name, n_classes):
    blend, batch = fitted(name, n_classes)
    logits = blend.logits(batch, Runtime())
    assert_allclose(logits, twin_logits(blend, batch.rows), rtol=1e-4, atol=1e-4)
    assert_array_equal(logits[:10], blend.logits(batch.take(np.arange(10)), Runtime()))
    assert_array_equal(logits, blend.logits(batch.take(np.arange(9000) % 300), Runtime(3))[-300:])
    assert blend.core.n_vectorised() == (len(blend.members) if name == "boosting" else 0)


@given(st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2250, 1, 1)))
def test_the_calendar(time):
    time = time.replace(microsecond=0)
    seconds = Encoded(np.array([[(time - dt.datetime(1970, 1, 1)).total_seconds()]]), np.empty((1, 0), np.int32))
    parts = [Variable(kind, 0, values=np.array([1 / 3600, 0])) for kind in ("hour", "weekday", "month")]
    assert (slots(parts, seconds)[0] - 2).tolist() == [time.hour, (time.weekday() + 4) % 7, time.month - 1]


def numbers(n_classes):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(400, 4)).astype(np.float32)
    y = np.digitize(matrix[:, 0] + matrix[:, 1] ** 2, np.arange(n_classes - 1))
    return np.where(random.random(matrix.shape) < 0.1, np.float32("nan"), matrix), y


@pytest.mark.parametrize("n_classes", [2, 4])
def test_trees_as_arrays_predict_as_scikit_learns_do(n_classes):
    matrix, y = numbers(n_classes)
    boosting, forest = (
        HistGradientBoostingClassifier(max_iter=9).fit(matrix, y),
        RandomForestClassifier(9).fit(matrix, y),
    )
    expected = boosting.decision_function(matrix).reshape(400, -1)
    assert_allclose(
        twin_outputs(arrays.boosting_arrays(boosting, matrix), matrix, expected.shape[1]), expected, atol=1e-5
    )
    votes = np.exp(twin_outputs(arrays.forest_arrays(forest.estimators_, np.ones(n_classes)), matrix, n_classes)) - 1
    assert_allclose(votes, forest.predict_proba(matrix), atol=1e-6)


def test_boosted_trees_that_are_stored_another_way_are_noticed():
    class Changed(HistGradientBoostingClassifier):
        def decision_function(self, X):
            return 0.5 * super().decision_function(X)

    matrix, y = numbers(2)
    with pytest.raises(CirusError, match="this version of scikit-learn"):
        arrays.boosting_arrays(Changed(max_iter=3).fit(matrix, y), matrix)


def test_the_networks_gradient_is_the_slope_of_its_loss():
    random = np.random.default_rng(0)
    layers = [random.normal(size=shape) for shape in [(5, 6), (7, 4), (5, 3)]]
    inputs, codes, weights, offsets = (
        random.normal(size=(9, 4)),
        random.integers(0, 3, 9),
        random.random(9),
        random.normal(size=(9, 3)),
    )

    def loss():
        return -weights @ log_softmax(twin_outputs(Network(layers), inputs, 3) + offsets, axis=1)[np.arange(9), codes]

    gradients = [np.empty_like(layer) for layer in layers]
    backpropagate(layers, inputs, codes, weights, offsets, gradients)
    for layer, gradient in zip(layers, gradients, strict=True):
        for cell in np.ndindex(layer.shape):
            before = loss()
            layer[cell] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[cell], abs=1e-3)
            layer[cell] -= 1e-7
