"""Hypothesis strategies."""

from itertools import pairwise

from hypothesis import strategies as st


def json_values(words):
    """JSON that favours these words as keys and strings, so that it gets past the first check."""
    strings = st.sampled_from(words) | st.text(max_size=8)
    leaves = (
        st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | strings
    )
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(strings, inner, max_size=4),
        max_leaves=12,
    )


def cut(whole):
    """`whole` in pieces."""
    places = st.sets(st.integers(0, len(whole)), max_size=12).map(
        lambda chosen: sorted({0, len(whole), *chosen})
    )
    return places.map(lambda ends: [whole[start:end] for start, end in pairwise(ends)])
