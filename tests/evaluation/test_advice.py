"""What `meshgate eval` says of learning, and which pool it advises."""

import json
import random
import tomllib

import pytest

from app.config.settings import Settings


def questions(skills, count=200, costs=None):
    """Each model is right by chance, and gives a wrong answer of its own."""
    rng = random.Random(0)
    return [
        {
            "question": "How many cats?",
            "gold": 4,
            "outputs": {
                name: {
                    "content": "4" if rng.random() < skill else str(5 + place),
                    "cost": (costs or {}).get(name),
                }
                for place, (name, skill) in enumerate(skills.items())
            },
        }
        for _ in range(count)
    ]


@pytest.fixture
def score(write, evaluate):
    return lambda rows: json.loads(evaluate(write(rows), "--json")[1])["pools"][0]


def test_one_model_is_advised_where_it_is_far_ahead_and_the_block_is_valid_config(score, evaluate):
    advice = score(questions({"a": 0.3, "b": 0.97, "c": 0.3}, 60, costs={"a": 0, "b": 0.002, "c": 0}))[
        "advice"
    ]
    assert (advice["workers"], advice["questions"], advice["cost"]) == (["b"], 30, pytest.approx(0.002))
    output = evaluate("set.jsonl")[1]
    assert "$2.00 for 1,000 turns" in output
    assert list(Settings(**tomllib.loads(output[output.index("[mesh]") :])).mesh.workers) == ["b"]


def test_a_model_that_adds_nothing_is_left_out(score):
    advice = score(questions({"a": 0.75, "b": 0.75, "c": 0.75, "useless": 0}, 400))["advice"]
    assert sorted(advice["workers"]) == ["a", "b", "c"]


def test_a_choice_that_the_other_half_refutes_is_not_advised(score):
    rows = questions({"a": 1, "b": 1, "c": 1}, 40)
    for row in rows[1::2]:
        row["outputs"]["a"]["content"] = "9"
    advice = score(rows)["advice"]
    assert (advice["fell_back"], advice["workers"], advice["accuracy"]["value"]) == (True, ["a", "b", "c"], 1)


def test_max_error_keeps_its_promise_on_questions_that_were_held_back(score):
    acceptance = score(questions({"a": 0.8, "b": 0.6, "c": 0.6}))["learnt"]["acceptance"]
    assert [each["max_error"] for each in acceptance] == [0.01, 0.05, 0.1]
    assert acceptance[2]["accepted"] > 0.6
    assert all((each["wrong"] or 0) <= each["max_error"] for each in acceptance)


def test_what_was_learnt_is_never_scored_on_its_own_questions(score):
    """Each quarter has its own model that is right, which a fit on the other three has never seen right."""
    rows = questions(dict.fromkeys("abcd", 0), 80)
    for place, row in enumerate(rows):
        row["outputs"]["abcd"[place % 4]]["content"] = "4"
    assert score(rows)["learnt"]["accuracy"]["value"] == 0
