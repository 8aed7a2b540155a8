"""The draw of CIRUS, random undersampling, and `sampling_strategy`."""

from collections import Counter

import cirus
import numpy as np
import pandas as pd
import pytest
from cirus.errors import ColumnError, ParameterError, StrategyError
from imblearn.under_sampling import RandomUnderSampler
from scipy.stats import chisquare
from tables import imbalanced

# The majority has compact sets of 20, 4 and 2 rows.
SETS = np.repeat([0, 1, 2], [20, 4, 2])
X = np.append(SETS * 100.0, [500, 600])[:, None]
Y = np.append(np.zeros(26, int), [1, 1])


def draws(size, times, **options):
    sampler = cirus.CIRUS(sampling_strategy={0: size}, random_state=np.random.RandomState(0), **options)
    return [sampler.fit(X, Y).sample_indices_[:-2] for _ in range(times)]


def test_the_draw_is_uniform_over_sets_and_within_them():
    rows = np.concatenate(draws(1, 1500))
    assert chisquare(np.bincount(rows), 1500 / 3 / np.bincount(SETS)[SETS]).pvalue > 0.001


def test_an_emptied_set_leaves_the_draw():
    # The set of two is passed over only once it has been drawn twice.
    counts = np.bincount([np.sum(SETS[rows] == 2) for rows in draws(3, 1000)])
    assert chisquare(counts, 1000 * np.array([8, 12, 7]) / 27).pvalue > 0.001


def test_with_replacement_a_small_set_is_drawn_again_and_again():
    assert chisquare(np.bincount(SETS[np.concatenate(draws(24, 50, replacement=True))])).pvalue > 0.001


def test_ranges_come_from_all_classes():
    # Over the majority alone, a and b would weigh the same, and its four rows would be one set.
    table = pd.DataFrame({"a": [0, 0, 4, 4, 10], "b": [0, 1, 0, 1, 1000]})
    sampler = cirus.CIRUS(sampling_strategy={0: 2}, random_state=np.random.RandomState(0))
    same_set = sum(np.ptp(sampler.fit(table, [0, 0, 0, 0, 1]).sample_indices_[:2] // 2) == 0 for _ in range(400))
    assert chisquare([same_set, 400 - same_set]).pvalue > 0.001


@pytest.mark.parametrize("sampler", [cirus.CIRUS, cirus.RandomUnderSampler])
@pytest.mark.parametrize(
    ("strategy", "sizes"),
    [
        ("auto", [10, 10, 10]),
        ("all", [10, 10, 10]),
        ("majority", [10, 40, 10]),
        ("not majority", [100, 10, 10]),
        (0.5, [20, 20, 10]),
        (0.2, [50, 40, 10]),
        ({0: 33, 2: 4}, [33, 40, 4]),
        (lambda y: {0: int(np.sum(y == 1))}, [40, 40, 10]),
    ],
)
def test_strategies(sampler, strategy, sizes):
    assert (
        np.bincount(sampler(sampling_strategy=strategy).fit_resample(*imbalanced((100, 40, 10)))[1]).tolist() == sizes
    )


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (2.0, "minority / majority.*pass 0.5"),
        (0.0, "above 0"),
        ("minority", "cannot be used"),
        ("majorty", 'did you mean "majority"'),
        ({0: 101}, "101 rows of class 0, which has 100"),
        ({0: -1}, "at least 0"),
        ({7: 1}, "class 7, which has no rows"),
        ([0], "dictionary"),
    ],
)
def test_impossible_strategies(strategy, message):
    with pytest.raises(StrategyError, match=message):
        cirus.CIRUS(sampling_strategy=strategy).fit_resample(*imbalanced((100, 10)))


def test_one_tiny_class_gets_a_warning():
    with pytest.warns(cirus.CirusWarning, match="class 3 has only 2 rows.*sampling_strategy"):
        assert len(cirus.CIRUS().fit_resample(*imbalanced((3481, 194, 95, 2)))[0]) == 8


def test_random_undersampling_equals_imbalanced_learn_and_weighs_its_rows():
    X, y = imbalanced()
    ours, theirs = (sampler(random_state=3).fit(X, y) for sampler in (cirus.RandomUnderSampler, RandomUnderSampler))
    theirs.fit_resample(X, y)
    assert ours.sample_indices_.tolist() == sorted(theirs.sample_indices_)
    assert np.bincount(y[ours.sample_indices_], ours.sample_weight_) == pytest.approx([120, 40, 15])


def test_resample_takes_a_whole_table():
    X, y = imbalanced()
    table = X.assign(id=range(len(X)), label=y)
    result = cirus.resample(table, target="label", random_state=0)
    assert result.indices.tolist() == cirus.CIRUS(random_state=0).fit(X, y).sample_indices_.tolist()
    pd.testing.assert_frame_equal(result.table, table.iloc[result.indices])
    assert result.weights is None
    assert result.after == Counter(result.table["label"])
    assert "175 rows -> 45 rows" in str(result)
    assert "identifier: id" in str(result)
    with pytest.raises(ColumnError, match='did you mean "label"'):
        cirus.resample(table, target="lable")
    with pytest.raises(ParameterError, match='did you mean "cirus"'):
        cirus.resample(table, "label", method="cirrus")
    with pytest.raises(ParameterError, match="CIRUS has no option 'seed'"):
        cirus.resample(table, "label", seed=0)
