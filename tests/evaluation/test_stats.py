"""The statistics, against values worked out by hand or by brute force."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.evaluation.stats import auroc, difference, proportion


def test_wilson_interval():
    estimate = proportion([True] * 8 + [False] * 2)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0.8, 0.4902, 0.9433), abs=1e-4)


def test_a_perfect_score_on_few_questions_is_not_certain():
    assert proportion([True] * 5).low == pytest.approx(0.5655, abs=1e-4)


def test_a_paired_difference_counts_only_the_questions_that_differ():
    ours, theirs = [True] * 10 + [False] * 2 + [True] * 86, [False] * 10 + [True] * 2 + [True] * 86
    gain = difference(ours, theirs)
    assert (gain.value, gain.low, gain.high) == pytest.approx((8 / 98, 0.0111, 0.1489), abs=1e-4)


SCORES = st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=20)


@given(SCORES, SCORES)
def test_auroc_is_the_share_of_pairs_in_the_right_order(positives, negatives):
    pairs = [(p > n) + (p == n) / 2 for p in positives for n in negatives]
    assert auroc(positives, negatives) == pytest.approx(sum(pairs) / len(pairs))


def test_auroc_needs_both_outcomes():
    assert auroc([], [0.5]) is None
