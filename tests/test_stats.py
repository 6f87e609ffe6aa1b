import itertools
import random

import numpy as np
import pytest
import scipy.stats
from inspect_ai.scorer import SampleScore, Score, ci_wilson

from inspect_benchmarks import _stats as stats

from .simulation import coverage, coverage_of_copies, false_alarms

pytestmark = pytest.mark.slow


def test_one_epoch_gives_the_wilson_interval():
    expected = scipy.stats.binomtest(7, 47).proportion_ci(method="wilson")
    assert stats.interval([1] * 7 + [0] * 40) == pytest.approx(tuple(expected))


def test_several_epochs_give_inspects_clustered_interval():
    right = [0, 0, 1, 4, 2, 3, 0, 1]
    attempts = [
        SampleScore(score=Score(value=e < k), sample_metadata={"q": q}) for q, k in enumerate(right) for e in range(4)
    ]
    assert stats.interval([k / 4 for k in right]) == pytest.approx(tuple(ci_wilson(cluster="q")(attempts).values()))


def test_two_lucky_attempts_do_not_narrow_the_interval():
    assert stats.interval([0.25] * 2 + [0] * 45)[1] > stats.interval([0] * 47)[1]
    assert stats.interval([0.75] * 2 + [1] * 45)[0] < stats.interval([1] * 47)[0]


@pytest.mark.parametrize("correlation", [0, 0.3, 0.5, 0.9])
def test_intervals_cover_at_47_questions_by_4_epochs(correlation):
    assert min(coverage(score, correlation, trials=1000) for score in (0.02, 0.04, 0.1, 0.5, 0.96, 0.98)) >= 0.93


def test_intervals_cover_when_the_epochs_are_copies():
    assert min(coverage_of_copies(percent / 100) for percent in range(2, 99)) >= 0.93


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_equal_models_rarely_raise_an_alarm(correlation):
    assert 0 < false_alarms(0.4, correlation, trials=500) <= 0.06


def test_the_sign_flip_test_is_exact_mcnemar_for_one_epoch():
    result = stats.paired([1] * 832 + [-1] * 801 + [0] * 12_409)
    assert result.p_value == pytest.approx(scipy.stats.binomtest(832, 1633).pvalue)
    assert (round(result.p_value, 4), round(100 * stats.detectable([1] * 1633 + [0] * 12_409), 1)) == (0.4579, 0.8)


def test_the_sign_flip_test_matches_enumeration():
    gaps = np.array([0.25, -0.5, 1, 0.75, 1 / 3, 0, 0.25, -0.25, 2 / 3])
    sums = [abs(gaps @ signs) for signs in itertools.product((-1, 1), repeat=len(gaps))]
    assert stats.sign_flip_p(list(gaps)) == pytest.approx(np.mean(np.array(sums) >= abs(gaps.sum()) - 1e-9))


def test_runs_that_never_disagree_still_get_an_interval():
    result = stats.paired([0] * 10)
    assert result.p_value == 1 and result.low < -0.1 and result.high > 0.1


def test_calibration_does_not_depend_on_row_order():
    generator = random.Random(0)
    answers = [(generator.choice([0.5, 0.9, 1]), generator.random() < 0.4) for _ in range(750)]
    assert stats.calibration_error(answers) == stats.calibration_error(sorted(answers, reverse=True))
    assert stats.calibration_error_official(answers[:199]) is stats.calibration_error(answers[:199]) is None


def test_holm_kappa_and_pass_at_k():
    assert stats.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    table = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    assert stats.cohens_kappa(table) == pytest.approx(0.4)
    assert [stats.pass_at(k, 4, 1) for k in (1, 2, 4)] == [0.25, 0.5, 1]


def test_an_error_rate_from_one_wrong_reply_has_that_replys_interval():
    rate = stats.error_rate([stats.Stratum(1, 8 / 9, 9, 0)], [], 9, right=False)
    assert tuple(rate) == pytest.approx((1, 0.2065, 1), abs=1e-4)
