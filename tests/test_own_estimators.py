"""The user's own estimator and sampler mean what they would mean alone."""

from decimal import Decimal

import cirus
import numpy as np
import pandas as pd
import pytest
import sklearn
from cirus.errors import ColumnError, ParameterError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from test_boosting_libraries import booster, every_library

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "home": RANDOM.choice(["own", "rent", "none"], 900),
        "debt": RANDOM.normal(size=900),
        "income": RANDOM.normal(size=900),
    }
)
Y = (X.debt - X.income + np.sin(6 * X.debt) + (X.home == "rent") + RANDOM.normal(size=900) > 2).to_numpy(int)
WORDS = np.where(Y, "fraud", "ok")
WRAPPERS = {
    "ensemble": lambda model, **options: cirus.HardnessEnsembleClassifier(model, cv=2, random_state=0, **options),
    "resampled": lambda model, **options: cirus.ResampledClassifier(model, "hardness", cv=2, **options),
}
either = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


def assert_monotone(model, table, code=1):
    for column, direction in (("debt", 1), ("income", -1)):
        risks = np.array(
            [model.predict_proba(table[:20].assign(**{column: x}))[:, code] for x in np.linspace(-3, 3, 25)]
        )
        assert (direction * np.diff(risks, axis=0) >= -1e-9).all()
        assert (direction * (risks[-1] - risks[0])).mean() > 0.05


@either
@pytest.mark.parametrize(
    ("library", "options"),
    [
        ("lightgbm", {"monotone_constraints": [0, 1, -1]}),
        ("lightgbm", {"mc": "0,1,-1"}),
        ("xgboost", {"monotone_constraints": "(0,1,-1)"}),
        ("xgboost", {"monotone_constraints": {"debt": 1, "income": -1}}),
        ("catboost", {"monotone_constraints": "debt:1,income:-1", "cat_features": ["home"]}),
        ("catboost", {"monotone_constraints": [0, 1, -1], "cat_features": [0]}),
    ],
    ids=str,
)
def test_a_constraint_stays_on_its_column(wrap, library, options):
    assert_monotone(wrap(booster(library, **options)).fit(X, Y), X)


@either
@pytest.mark.parametrize("constraints", [[0, 0, 1, -1], {"debt": 1, "income": -1}], ids=str)
def test_positions_count_in_the_users_table(wrap, constraints):
    table = X.assign(home=X.home == "rent")
    table.insert(0, "leak", Y)
    model = wrap(HistGradientBoostingClassifier(max_iter=20, monotonic_cst=constraints), ignore="leak")
    assert_monotone(model.fit(table, Y), table)


def test_a_members_constraint_stays_on_its_column():
    tree = DecisionTreeClassifier(monotonic_cst=[0, 1, -1])
    assert_monotone(cirus.BalancedBaggingClassifier(tree, 3, sampler=cirus.SMOTE(), random_state=0).fit(X, Y), X)
    with pytest.raises(ParameterError, match="monotonic_cst names columns, but each member is given other ones"):
        cirus.BalancedBaggingClassifier(tree, bootstrap_features=True).fit(X, Y)


@either
def test_what_cannot_be_translated_is_refused_by_name(wrap):
    with pytest.raises(ColumnError, match='monotone_constraints constrains column "home", whose levels have no order'):
        wrap(booster("lightgbm", monotone_constraints=[1, 0, 0])).fit(X, Y)
    with pytest.raises(ParameterError, match="forcedsplits_filename names columns"):
        wrap(booster("lightgbm", forcedsplits_filename="splits.json")).fit(X, Y)
    by_position = make_pipeline(make_column_transformer(("passthrough", [1])), LogisticRegression())
    with pytest.raises(ParameterError, match="transformers names columns"):
        wrap(by_position, ignore="home").fit(X, Y)


@either
@pytest.mark.parametrize(
    ("library", "groups"),
    [("lightgbm", [[0, 1], [2]]), ("xgboost", [["home", "debt"], ["income"]]), ("xgboost", "[[0,1],[2]]")],
    ids=str,
)
def test_columns_that_may_not_interact_do_not(wrap, library, groups):
    model = wrap(booster(library, interaction_constraints=groups)).fit(X, (X.debt * X.income > 0.5) | (Y == 1))
    proba = model.predict_proba(pd.DataFrame({"home": "own", "debt": [1, 1, -1, -1], "income": [1, -1, 1, -1]}))
    assert np.log(proba[:, 1] / proba[:, 0]) @ [1, -1, -1, 1] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("stated", [[0], ["home"], [True, False, False]], ids=str)
def test_a_sampler_in_bagging_takes_the_columns_that_it_names(stated):
    codes = X.assign(home=X.home.map({"own": 10, "rent": 25, "none": 70}), debt=X.debt.mask(X.index < 9))
    for table, expected in ((codes, [0]), (X, [0, 3, 4])):
        model = cirus.BalancedBaggingClassifier(n_estimators=1, sampler=cirus.SMOTENC(stated)).fit(table, Y)
        assert model[0][0].categorical_features_.tolist() == expected
        assert len(np.unique(model._encode(table)[:, expected], axis=0)) == 3


def test_a_samplers_positions_count_the_ignored_columns():
    table = X.assign(home=np.arange(900), debt=X.debt.round())
    model = cirus.ResampledClassifier("logistic", [cirus.SMOTENC([1])], ignore="home", calibrate=False).fit(table, Y)
    assert dict(model.sampler_.schema_) == {"debt": "categorical", "income": "numeric"}


@pytest.mark.parametrize(
    "make",
    [
        lambda weight: cirus.BalancedBaggingClassifier(SVC(class_weight=weight), 2, random_state=0),
        lambda weight: cirus.EasyEnsembleClassifier(2, LogisticRegression(class_weight=weight), random_state=0),
        lambda weight: cirus.RUSBoostClassifier(
            DecisionTreeClassifier(max_depth=3, class_weight=weight), n_estimators=1
        ),
        lambda weight: cirus.BalancedRandomForestClassifier(9, max_depth=3, class_weight=weight, random_state=0),
        lambda weight: cirus.ResampledClassifier(booster("lightgbm", class_weight=weight), calibrate=False),
    ],
    ids=["bagging", "EasyEnsemble", "RUSBoost", "forest", "resampled"],
)
def test_class_weights_go_by_label(make):
    flagged = [(make({"ok": 1, "fraud": weight}).fit(X, WORDS).predict(X) == "fraud").mean() for weight in (1, 3)]
    assert flagged[1] > flagged[0] + 0.02


def test_the_ensembles_estimator_and_the_samplers_models_take_class_weights_by_label():
    weight = {"ok": 1, "fraud": 10}
    model = WRAPPERS["ensemble"](LogisticRegression(class_weight=weight), members="boosting")
    assert model.fit(X, WORDS).score(X, WORDS) > 0.8
    supports = [
        cirus.SVMSMOTE(svm_estimator=SVC(class_weight=weight)).fit(X, WORDS).svm_estimator_.class_weight_.tolist()
    ]
    assert supports == [[10, 1]]
    assert (
        len(
            cirus.InstanceHardnessThreshold(estimator=LogisticRegression(class_weight=weight))
            .fit(X, WORDS)
            .sample_indices_
        )
        == 2 * Y.sum()
    )


def test_xgboosts_positive_class_is_ours():
    def flagged(scale):
        model = cirus.ResampledClassifier(booster("xgboost", scale_pos_weight=scale), calibrate=False)
        return (model.fit(X, WORDS).predict(X) == "fraud").mean()

    assert flagged(10) > flagged(1) + 0.02


@pytest.mark.filterwarnings("ignore:.*eval_set")
@pytest.mark.parametrize(
    ("library", "arguments", "history"),
    [
        ("lightgbm", lambda X, y: {"eval_set": [(X, y)], "init_score": np.zeros(900)}, "evals_result_"),
        ("lightgbm", lambda X, y: {"eval_X": X, "eval_y": y}, "evals_result_"),
        ("xgboost", lambda X, y: {"eval_set": [(X, y)], "verbose": False}, "evals_result_"),
        ("catboost", lambda X, y: {"eval_set": (X, y), "cat_features": ["home"]}, "evals_result_"),
    ],
)
def test_arguments_of_fit_arrive_with_a_text_column(library, arguments, history):
    model = cirus.ResampledClassifier(booster(library), "cirus", cv=2)
    # LightGBM itself refuses words in eval_y.
    y = 1 - Y if "eval_y" in arguments(X, WORDS) else WORDS
    model.fit(X, y, **arguments(X[X.columns[::-1]], y))
    (losses,) = list(getattr(model.estimator_, history).values())[-1].values()
    proba = model.estimator_.predict_proba(X)[np.arange(900), 1 - Y]
    assert losses[-1 if library != "catboost" else np.argmin(losses)] == pytest.approx(-np.log(proba).mean(), rel=1e-3)


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, X_val=None, y_val=None):
        self.seen_, self.classes_ = (X_val, y_val, sample_weight), np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def test_validation_rows_as_many_as_the_training_rows_arrive_whole():
    model = cirus.ResampledClassifier(Spy(), "cirus", calibrate=False).fit(X, Y, X_val=X, y_val=Y)
    assert model.estimator_.seen_[0].equals(X)
    assert model.estimator_.seen_[1] is Y


AWKWARD = {
    "a name with brackets": lambda: X.drop(columns="home").rename(columns={"debt": "size [m]"}),
    "decimals": lambda: X.assign(debt=[Decimal(f"{debt:.2f}") for debt in X.debt]),
    "intervals": lambda: X.assign(
        debt=pd.cut(X.debt, 9), home=pd.cut(X.income, 3, ordered=False, labels=pd.interval_range(0, 3))
    ),
    "Arrow floats": lambda: X.drop(columns="home").convert_dtypes(dtype_backend="pyarrow"),
    "dates": lambda: X.assign(home=pd.to_datetime(np.arange(900), unit="D")),
    "a list of rows": lambda: X.to_numpy().tolist(),
}


@every_library
@pytest.mark.parametrize("table", AWKWARD.values(), ids=AWKWARD)
def test_a_boosting_library_takes_any_table(library, table):
    assert cirus.ResampledClassifier(booster(library), calibrate=False).fit(table(), Y).score(table(), Y) > 0.85


@every_library
def test_a_gap_that_is_first_met_in_predict(library):
    table, options = X.assign(flag=X.debt > 1), {"cat_features": ["home"]} if library == "catboost" else {}
    for fitted in (table, table.astype({"home": "category"})):
        model = cirus.ResampledClassifier(booster(library, **options), calibrate=False).fit(fitted, Y)
        assert model.predict({"home": None, "debt": 3, "income": -2, "flag": None}).tolist() == [1]


def test_lightgbm_on_a_table_that_it_can_read_is_lightgbm():
    table = X.astype({"home": "category"})
    model = cirus.ResampledClassifier(booster("lightgbm"), calibrate=False).fit(table, WORDS)
    assert np.array_equal(model.predict_proba(X), booster("lightgbm").fit(table, WORDS).predict_proba(table))


@pytest.mark.parametrize(
    "last",
    [
        cirus.HardnessEnsembleClassifier(cv=2, random_state=0),
        cirus.BalancedRandomForestClassifier(20, random_state=0),
        sklearn.model_selection.GridSearchCV(cirus.ResampledClassifier("tree"), {"cv": [2]}, cv=2),
    ],
    ids=["ensemble", "forest", "search"],
)
def test_an_identifier_that_was_copied_is_left_out_of_every_later_step(last):
    table = X.assign(customer_id=RANDOM.permutation(900))
    model = cirus.make_pipeline(cirus.SMOTE(random_state=0), sklearn.clone(last)).fit(table[:600], Y[:600])
    assert np.array_equal(model.predict_proba(table), model.predict_proba(table.assign(customer_id=0)))
    assert recall_score(Y[600:], model.predict(table[600:])) > 0.45


@pytest.mark.parametrize(
    "model",
    [
        cirus.ResampledClassifier("logistic", "hardness"),
        cirus.BalancedBaggingClassifier(LogisticRegression(), 2),
        WRAPPERS["ensemble"](None),
    ],
    ids=["resampled", "bagging", "ensemble"],
)
def test_scikit_learns_output_setting_does_not_matter(model):
    with sklearn.config_context(transform_output="polars"):
        assert sklearn.clone(model).fit(X, Y).score(X, Y) > 0.7


def test_a_step_may_decline_weights_after_a_hardness_draw():
    numbers, sampler = X[["debt", "income"]], cirus.HardnessSampler(random_state=0)
    pipeline = cirus.make_pipeline(sampler, Spy()).fit(numbers, Y, spy__sample_weight=None)
    assert np.array_equal(pipeline[-1].seen_[2], sampler.sample_weight_)
    with sklearn.config_context(enable_metadata_routing=True):
        scaler, spy = StandardScaler().set_fit_request(sample_weight=False), Spy().set_fit_request(sample_weight=False)
        cirus.make_pipeline(sampler, scaler, spy).fit(numbers, Y)
    assert scaler.mean_ == pytest.approx(numbers.iloc[sampler.sample_indices_].mean().to_numpy())
    assert np.array_equal(spy.seen_[2], sampler.sample_weight_)


def test_validation_rows_are_transformed_as_in_scikit_learns_pipeline():
    numbers = X[["debt", "income"]].to_numpy() + 5
    with sklearn.config_context(enable_metadata_routing=True):
        ours, theirs = (
            make(StandardScaler(), Spy().set_fit_request(X_val=True)).fit(numbers, Y, X_val=numbers)[-1].seen_[0]
            for make in (cirus.make_pipeline, make_pipeline)
        )
    assert np.array_equal(ours, theirs)
