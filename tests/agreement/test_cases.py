"""The rules give the verdicts of rules.toml, and are never on the wrong side of groups.toml."""

import tomllib
from itertools import combinations
from pathlib import Path

import pytest

from app.agreement import Agreement, compare, read_answer, read_conversation


def cases(name):
    kinds = tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    return [pytest.param(case, id=f"{kind}-{n}") for kind in kinds for n, case in enumerate(kinds[kind])]


def verdict(case, first, second):
    messages = [{"role": "system", "content": case["system"]}] if "system" in case else []
    question = read_conversation(
        [*messages, {"role": "user", "content": case["question"]}],
        labels=case.get("labels", ()),
        vote_on=case.get("vote_on", "").split(),
    )
    a, b = read_answer(question, first), read_answer(question, second)
    assert compare(a, b) is compare(b, a)
    return compare(a, b)


@pytest.mark.parametrize("case", cases("rules.toml"))
def test_each_pair_gets_its_verdict(case):
    misjudged = [
        (a, b, f"{found.value}, not {expected.value}")
        for expected in Agreement
        for replies in case.get(expected.value, ())
        for a, b in combinations(replies, 2)
        if (found := verdict(case, a, b)) is not expected
    ]
    assert misjudged == []


@pytest.mark.parametrize("case", cases("groups.toml"))
def test_no_rule_parts_a_group_or_joins_two(case):
    replies = [(number, reply) for number, group in enumerate(case["groups"]) for reply in group]
    misjudged = [
        (a, b)
        for (group_a, a), (group_b, b) in combinations(replies, 2)
        if verdict(case, a, b) is (Agreement.DIFFERENT if group_a == group_b else Agreement.SAME)
    ]
    assert misjudged == []
