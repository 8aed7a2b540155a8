"""Shapley values, against their definition."""

from functools import cache
from itertools import permutations

import cirus
import numpy as np
import pandas as pd
import pytest
from cirus.errors import LabelError, ParameterError
from cirus.model import shapley
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit


def table(width):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(800, width - 1))).add_prefix("x").assign(shop=random.choice(list("abc"), 800))
    risk = X.x0 + X.x1 * X.x2 * (X.shop == "a") * 2 + (X.shop == "b") + random.normal(size=800) / 2
    return X.assign(x3=X.x3.mask(X.index % 9 == 0), secret=risk, row_id=np.arange(800)), risk


@cache
def fitted(width, name="ensemble", n_classes=2):
    X, risk = table(width)
    model = (
        cirus.HardnessEnsembleClassifier(cv=2, random_state=0)
        if name == "ensemble"
        else cirus.ResampledClassifier(name, "hardness")
    )
    return model.set_params(ignore="secret").fit(X, np.digitize(risk, [0, 1.5][3 - n_classes :])), X


def by_definition(model, X, row):
    """The mean, over every order of the five columns, of what each adds when it takes the row's value."""
    numbers, codes = model._model.background
    background = (
        pd.DataFrame(numbers)
        .add_prefix("x")
        .assign(shop=np.array(list(model._model.table.encoder.categorical[0].levels))[codes[:, 0]])
    )

    @cache
    def worth(names):
        return logit(model.predict_proba(background.assign(**{name: X[name][row] for name in names}))[:, 1]).mean()

    orders = list(permutations(background))
    return [
        np.mean(
            [
                worth(frozenset(order[: order.index(name) + 1])) - worth(frozenset(order[: order.index(name)]))
                for order in orders
            ]
        )
        for name in background
    ]


@pytest.mark.parametrize(("most_exact", "error"), [(6, 1e-9), (0, 0.15)], ids=["every subset", "sampled orders"])
def test_five_columns_have_their_shapley_values(most_exact, error, monkeypatch):
    monkeypatch.setattr(shapley, "MOST_EXACT_COLUMNS", most_exact)
    model, X = fitted(5)
    assert_allclose(
        model.explain(X[1:5]).values[:, :5], [by_definition(model, X, row) for row in range(1, 5)], atol=error
    )


@pytest.mark.parametrize(
    ("width", "name", "n_classes"), [(5, "ensemble", 2), (20, "ensemble", 3), (9, "boosting", 2), (9, "logistic", 3)]
)
def test_values_add_up_to_the_log_odds_alone_or_in_a_batch(width, name, n_classes):
    model, X = fitted(width, name, n_classes)
    for label, code in ((None, n_classes - 1), (0, 0)):
        explanation = model.explain(X[:50], label)
        assert_allclose(
            explanation.base + explanation.values.sum(axis=1), logit(model.predict_proba(X[:50])[:, code]), atol=1e-8
        )
    assert explanation.columns == list(X)
    assert_array_equal(explanation.values[:, -2:], 0)
    assert_allclose(model.explain(X.iloc[47].to_dict(), 0).values, explanation.values[[47]], atol=1e-12)
    assert model.explain(X[:0]).values.shape == (0, X.shape[1])


def test_the_leading_columns_and_the_plot():
    model, X = fitted(20, "ensemble", 3)
    explanation = model.explain(X[:2].assign(x0=3.0))
    (first, second), _ = explanation.top(2)
    assert first == ("x0", explanation.values[0, 0])
    assert first[1] > abs(second[1]) == np.abs(explanation.values[0, 1:]).max()
    axes = explanation.plot(1).axes[0]
    assert axes.get_yticklabels()[-1].get_text() == "x0 = 3"
    assert sum(bar.get_width() for bar in axes.patches) == pytest.approx(explanation.values[1].sum())
    assert model.feature_importances_.argmax() == 0


def test_what_cannot_be_explained():
    model, X = fitted(5)
    with pytest.raises(LabelError, match="label=7 is not one of the classes"):
        model.explain(X, 7)
    with pytest.raises(ParameterError, match="cannot be explained here"):
        cirus.ResampledClassifier("knn").fit(X, X.x0 > 1).explain(X)
