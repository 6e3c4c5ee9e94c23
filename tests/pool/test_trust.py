"""What labels teach, on simulated workers whose accuracy is known."""

import math
import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.evaluation.stats import calibration_error
from app.pool.trust import Ballot, Label
from app.pool.trust_fit import learn
from app.pool.trust_logit import Choice, fit

SKILL = {"a": 0.9, "b": 0.6, "c": 0.55}
MODELS = {name: f"model-{name}" for name in SKILL}


def label(rng, names=SKILL):
    """Answer 0 is the right one, and the largest group ships."""
    answers = {name: 0 if rng.random() < SKILL[name] else rng.randint(1, 3) for name in names}
    groups = [tuple(n for n in answers if answers[n] == value) for value in dict.fromkeys(answers.values())]
    ballot = Ballot(tuple(sorted(groups, key=len, reverse=True)), 0, models=MODELS)
    return Label(ballot, tuple(name for name in answers if answers[name] == 0))


def labels(count, seed=0, names=SKILL):
    rng = random.Random(seed)
    return [label(rng, names) for _ in range(count)]


@pytest.fixture(scope="module")
def trust():
    return learn(labels(1000), MODELS)


def test_the_fit_finds_the_log_odds():
    option = (((0, 1.0),),)
    assert fit({Choice(option, (0,)): 750, Choice(option, ()): 250}, [(0, 100)]) == pytest.approx(
        [math.log(3)], abs=1e-3
    )


def test_weights_come_with_20_labels_and_a_chance_with_50():
    taught = {count: learn(labels(count), MODELS) for count in (19, 20, 49, 50)}
    assert [bool(trust.weights) for trust in taught.values()] == [False, True, True, True]
    assert [t.p_correct(Ballot((("a",),), 0)) is None for t in taught.values()] == [True, True, True, False]


def test_the_more_often_right_weighs_more(trust):
    assert trust.weights["a"] > trust.weights["b"] > trust.weights["c"] > 0
    assert trust.workers["a"].right / trust.workers["a"].labels == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("voters", ["abc", "bc", "ab", "a", "c"])
def test_the_chance_is_calibrated_on_fresh_turns_however_few_vote(trust, voters):
    fresh = labels(2000, seed=1, names=voters)
    right = [each.ballot.groups[0][0] in each.right for each in fresh]
    assert calibration_error([trust.p_correct(each.ballot) for each in fresh], right) < 0.07


def test_an_unsure_voter_adds_no_confidence(trust):
    backed, unsure = Ballot((("b", "c"),), 0), Ballot((("b",), ("c",)), 0, unsure=("c",))
    assert trust.p_correct(unsure) <= trust.p_correct(Ballot((("b",),), 0)) < trust.p_correct(backed)


def test_a_worker_whose_model_changed_starts_afresh_and_the_others_keep_their_labels():
    trust = learn(labels(200), MODELS | {"a": "another"})
    assert [worker.labels for worker in trust.workers.values()] == [0, 200, 200]
    assert trust.weights["a"] < trust.weights["b"] + trust.weights["c"]
    assert learn(labels(200), dict.fromkeys(SKILL, "another")).labels == 0


def test_labels_that_err_now_and_then_leave_the_order(trust):
    rng = random.Random(2)
    noisy = [
        Label(x.ballot, tuple(n for n in SKILL if (n in x.right) != (rng.random() < 0.1)))
        for x in labels(200)
    ]
    weights = learn(noisy, MODELS).weights
    assert weights["a"] > 1.5 * fmean([weights["b"], weights["c"]])


names = st.sampled_from("abcx")
ballots = st.lists(st.lists(names, max_size=3).map(tuple), min_size=1, max_size=3).map(tuple)


@given(
    st.lists(
        st.tuples(ballots, st.sampled_from([0, None]), st.sets(names), st.sets(names)), min_size=1, max_size=3
    )
)
def test_any_labels_give_positive_weights_and_a_chance(kinds):
    taught = [
        Label(Ballot(groups, shipped, weak=tuple(weak)), tuple(right))
        for groups, shipped, weak, right in kinds
    ]
    trust = learn(taught * 50, MODELS)
    assert all(0 < weight < 100 for weight in trust.weights.values())
    assert trust.labels == 0 or 0 <= trust.p_correct(Ballot((("a", "b"), ("new",)), 0)) <= 1
