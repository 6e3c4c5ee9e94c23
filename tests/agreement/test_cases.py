"""Every pair of replies in cases.toml falls on the side of the line that its groups say."""

import tomllib
from itertools import combinations
from pathlib import Path

import pytest

from app.agreement import AGREEMENT_THRESHOLD, read_answer, read_question, similarity

KINDS = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "case",
    [pytest.param(case, id=f"{kind}-{n}") for kind, cases in KINDS.items() for n, case in enumerate(cases)],
)
def test_replies_agree_within_a_group_and_never_across(case):
    question = read_question(case["question"], case.get("vote_on"))
    answers = [
        (group, read_answer(question, reply))
        for group, replies in enumerate(case["groups"])
        for reply in replies
    ]
    misjudged = [
        (a.reply, b.reply)
        for (group_a, a), (group_b, b) in combinations(answers, 2)
        if (similarity(a, b) >= AGREEMENT_THRESHOLD) != (group_a == group_b)
    ]
    assert misjudged == []
