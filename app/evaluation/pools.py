"""Which recorded models are put together, and in which tiers."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from app.evaluation.records import EvalError, Item, NotNegative, Positive, read_text
from app.pool.tiers import Candidate, Tier, assumed_size

ONLY_POOL = "all"


class _Model(Struct):
    name: str
    params_b: Positive | None = None
    tier: Tier | None = None
    weight: Positive = 1.0
    price: NotNegative | None = None


class PoolSpec(Struct):
    models: Annotated[list[_Model], Meta(min_length=1)]
    strong: str | UnsetType | None = UNSET
    """A name makes that model big and the rest small. null makes them peers. Left out, sizes decide."""


def read_pools(path: Path) -> dict[str, dict[str, PoolSpec]]:
    """For each set of questions, its pools by kind."""
    try:
        return msgspec.json.decode(read_text(path), type=dict[str, dict[str, PoolSpec]])
    except (ValueError, RecursionError) as error:
        raise EvalError(f"{path}: {error}") from None


def pools_of(items: list[Item], specs: dict[str, PoolSpec] | None) -> dict[str, list[Candidate]]:
    """The pools of one set. Without `specs`, all its models form one."""
    if not specs:
        outputs = {name: output for item in items for name, output in item.outputs.items()}
        models = [_Model(name, o.params_b, o.tier, o.weight, o.price) for name, o in outputs.items()]
        specs = {ONLY_POOL: PoolSpec(models)}
    return {kind: _candidates(kind, spec, items) for kind, spec in specs.items()}


def _candidates(kind: str, spec: PoolSpec, items: list[Item]) -> list[Candidate]:
    names = [model.name for model in spec.models]
    if len(set(names)) < len(names):
        raise EvalError(f"the pool {kind!r} lists a model twice")
    if isinstance(spec.strong, str) and spec.strong not in names:
        raise EvalError(f"the strong model {spec.strong!r} is not among the models of the pool {kind!r}")
    for item in items:
        if missing := [name for name in names if name not in item.outputs]:
            raise EvalError(f"question {item.id!r} has no output of {missing[0]!r}, which {kind!r} needs")
    return [
        Candidate(
            model.name,
            model.params_b or assumed_size(model.name),
            _tier(model, spec),
            model.weight,
            model.price,
        )
        for model in spec.models
    ]


def _tier(model: _Model, spec: PoolSpec) -> Tier | None:
    if model.tier or spec.strong is UNSET:
        return model.tier
    return "big" if spec.strong in (None, model.name) else "small"
