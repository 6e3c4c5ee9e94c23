"""Groups of things that are the same, where sameness is not transitive."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from app.agreement import Agreement
from app.decision.groups import Relations

ITEMS = range(6)
PAIRS = list(itertools.combinations(ITEMS, 2))
tables = st.fixed_dictionaries(dict.fromkeys(PAIRS, st.sampled_from([*Agreement, Agreement.SAME])))


def groups_of(table, items=ITEMS):
    return Relations(lambda a, b: table[a, b], items).groups(lambda _: 1)


@given(tables)
def test_each_item_is_in_one_group_in_which_every_two_are_the_same(table):
    groups = groups_of(table)
    assert sorted(item for group in groups for item in group) == list(ITEMS)
    assert all(table[pair] is Agreement.SAME for g in groups for pair in itertools.combinations(sorted(g), 2))


@given(st.lists(st.integers(0, 2), min_size=6, max_size=6))
def test_a_transitive_sameness_gives_its_own_classes(kinds):
    table = {(a, b): Agreement.SAME if kinds[a] == kinds[b] else Agreement.DIFFERENT for a, b in PAIRS}
    assert len(groups_of(table)) == len(set(kinds))


def test_a_vague_item_joins_neither_of_two_that_differ():
    table = {(0, 1): Agreement.SAME, (0, 2): Agreement.SAME, (1, 2): Agreement.DIFFERENT}
    assert groups_of(table, range(3)) == [[0], [1], [2]]
