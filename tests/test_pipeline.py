import cirus
import imblearn.pipeline
import imblearn.under_sampling
import numpy as np
import pandas as pd
import pytest
import sklearn
from cirus.errors import ParameterError
from cirus.pipeline import Pipeline, make_pipeline
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from tables import imbalanced

X, Y = make_classification(400, 5, weights=[0.85], random_state=0)
SCORES = np.linspace(0, 1, 400)


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, tag=None, X_val=None):
        self.seen_ = {"X": X, "weights": sample_weight, "tag": tag, "X_val": X_val}
        return self

    def predict(self, X):
        return X


@pytest.mark.parametrize("sampler", [cirus.RandomUnderSampler, imblearn.under_sampling.RandomUnderSampler])
@pytest.mark.parametrize("cached", [False, True])
def test_it_predicts_as_imbalanced_learns_does(sampler, cached, tmp_path):
    def steps():
        return StandardScaler(), sampler(random_state=0), "passthrough", LogisticRegression()

    ours = make_pipeline(*steps(), memory=str(tmp_path) if cached else None).fit(X, Y).fit(X, Y)
    assert ours.predict_proba(X) == pytest.approx(imblearn.pipeline.make_pipeline(*steps()).fit(X, Y).predict_proba(X))


def test_only_fitting_resamples():
    pipeline = make_pipeline(cirus.SMOTE(), StandardScaler(), Recorder()).fit(X, Y)
    assert (len(pipeline[-1].seen_["X"]), len(pipeline.predict(X)), len(pipeline[:-1].transform(X))) == (
        2 * np.sum(Y == 0),
        400,
        400,
    )


@pytest.mark.parametrize("routed", [False, True])
def test_arguments_follow_their_rows_and_needed_weights_reach_every_step(routed):
    given = {"sample_weight": 1 + SCORES, "tag": list(range(400)), "X_val": X}
    with sklearn.config_context(enable_metadata_routing=routed):
        scaler, model = StandardScaler(), Recorder()
        if routed:
            # Under an alias it gets only needed weights. From scikit-learn 1.10, False refuses those too.
            scaler.set_fit_request(sample_weight="scaler_weight")
            model.set_fit_request(**dict.fromkeys(given, True))
        hardness, smote = cirus.HardnessSampler(scores=SCORES, sampling_strategy=0.5), cirus.SMOTE()
        pipeline = Pipeline([("hard", hardness), ("scale", scaler), ("smote", smote), ("model", model)])
        pipeline.fit(X, Y, **{name if routed else f"model__{name}": value for name, value in given.items()})
    rows = hardness.sample_indices_[smote.sample_indices_]
    assert model.seen_["tag"] == rows.tolist()
    assert model.seen_["weights"] == pytest.approx((1 + SCORES[rows]) / hardness.inclusion_probability_[rows])
    assert model.seen_["X_val"] is X
    assert scaler.mean_ == pytest.approx(np.average(X[hardness.sample_indices_], 0, hardness.sample_weight_))


def test_weights_that_are_not_needed_are_not_passed():
    assert make_pipeline(cirus.CIRUS(), Recorder()).fit(X, Y)[-1].seen_["weights"] is None


def test_needed_weights_are_never_dropped():
    hardness = cirus.HardnessSampler(scores=SCORES)
    with pytest.raises(ParameterError, match="KNeighborsClassifier does not take sample_weight"):
        make_pipeline(hardness, KNeighborsClassifier()).fit(X, Y)
    with pytest.raises(ParameterError, match="biased without their weights"):
        make_pipeline(hardness, StandardScaler()).fit_transform(X, Y)
    pipeline = make_pipeline(hardness, cirus.TomekLinks())
    with pytest.raises(ParameterError, match="return_weights=True"):
        pipeline.fit_resample(X, Y)
    weights = pipeline.fit_resample(X, Y, return_weights=True)[2]
    assert weights.tolist() == hardness.sample_weight_[pipeline[1].sample_indices_].tolist()


def test_a_validation_set_is_transformed_and_not_resampled():
    with sklearn.config_context(enable_metadata_routing=True):
        steps = cirus.SMOTE(), StandardScaler(), Recorder().set_fit_request(X_val=True)
        pipeline = make_pipeline(*steps, transform_input=["X_val"]).fit(X, Y, X_val=X)
    assert pipeline[-1].seen_["X_val"] == pytest.approx(pipeline[1].transform(X))


def test_a_raw_table_goes_through_a_grid_search():
    pipeline = Pipeline([("balance", ["smote", "tomek"]), ("model", cirus.KNeighborsClassifier())])
    grid = {"balance": [[cirus.SMOTE(), cirus.TomekLinks()], cirus.CIRUS(), "passthrough"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*imbalanced())
    assert len(set(search.cv_results_["mean_test_score"])) > 1


@pytest.mark.parametrize(
    ("steps", "params", "message"),
    [
        ([make_pipeline(cirus.SMOTE(), StandardScaler()), Recorder()], {}, "put its steps in this one"),
        ([cirus.FunctionSampler(), Recorder()], {"recorder__tag": Y}, "does not say which rows it keeps, so tag"),
        ([cirus.SMOTE(), Recorder()], {"tag": Y}, "as in recorder__tag"),
    ],
)
def test_refusals(steps, params, message):
    with pytest.raises((TypeError, ParameterError), match=message):
        make_pipeline(*steps).fit(X, Y, **params)


@pytest.mark.parametrize("cached", [False, True])
def test_an_identifier_that_was_copied_is_still_not_measured(cached, tmp_path):
    table = pd.DataFrame(X).add_prefix("x").assign(customer_id=np.arange(len(X)))
    steps = cirus.RandomOverSampler(random_state=0), cirus.TomekLinks(), cirus.KNeighborsClassifier()
    model = make_pipeline(*steps, memory=str(tmp_path) if cached else None).fit(table, Y)
    for step in model[1:]:
        assert (step.schema_["customer_id"], step.metric) == ("identifier", "heom")
    assert (model.predict(table) == make_pipeline(*map(sklearn.clone, steps)).fit(X, Y).predict(X)).all()
