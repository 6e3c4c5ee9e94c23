"""A budget can be kept only if every call that it covers has a price."""

from collections.abc import Mapping, Sequence

from app.config.keys import NamedKey


def budget_mistakes(keys: Sequence[NamedKey], unpriced: Mapping[str, Sequence[str]]) -> list[str]:
    """`unpriced` has, for each model that is served, the workers with no known price that it may call."""
    return [
        f"the budget of the key {key.name!r} covers the worker {worker!r}, whose price is unknown; "
        "set `price` for its upstream, or narrow the key's `models`"
        for key in keys
        if key.budget is not None
        for model in (unpriced if key.models is None else key.models)
        for worker in unpriced.get(model, ())
    ]
