"""What the commands print for people. Text from servers and models is never taken for markup or escapes."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:  # `meshgate ask` starts without loading the engine
    from app.engine.mesh import Mesh
    from app.engine.pool import Pool

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    return _CONTROLS.sub("", str(text))


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(*columns, box=None, padding=(0, 0, 0, 2), header_style="dim")
    for column in grid.columns:
        column.overflow = "fold"
    for row in rows:
        grid.add_row(*("-" if cell is None else plain(cell) for cell in row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # a log or a pipe has no right edge to wrap at
    console.print(grid)


def show_pool(pool: "Pool") -> None:
    states = {name: "up" if worker.reachable else "down" for name, worker in pool.workers.items()}
    for mesh in pool.meshes.values():
        if not mesh.direct:
            show_mesh(mesh, states)
    show_awaited(pool)


def show_mesh(mesh: "Mesh", states: dict[str, str]) -> None:
    """`states` has a word or two on how each worker is."""
    say(f"Model {mesh.name!r}: {_summary(mesh)}")
    rows = [
        (
            member.name,
            f"{member.params_b:.3g}B" if worker.size_is_known else f"unknown (as {member.params_b:g}B)",
            member.tier,
            f"{worker.context_length or 'unknown'}" + " (assumed)" * worker.facts.context_is_assumed,
            {True: "yes", False: "no", None: "unknown"}[worker.facts.tools],
            _price(worker.tariff.rate),
            states.get(member.name),
        )
        for member, worker in zip(mesh.lineup.members, mesh.workers.values(), strict=True)
    ]
    if not rows:
        return
    table(("worker", "size", "tier", "context", "tools", "price", "state"), rows)
    for alias, voter in mesh.aliases.items():
        say(f"  {alias} is left out: it is the same model as {voter}, and one model has one vote.")
    if mesh.quorum > len(rows):
        say(f"  It cannot answer: its quorum is {mesh.quorum}, by `quorum` or `safety_critical`.")
    if mesh.policy.strategy == "cascade" and (reason := _why_a_cascade_cannot_save(mesh)):
        say(f"  This cascade can save nothing: {reason}.")


def show_awaited(pool: "Pool") -> None:
    for source in pool.awaited:
        problem = "it lists no model"
        if failure := source.failure:
            problem = f"{failure.fault} at /models" + (f": {failure.reason}" if failure.reason else "")
        say(f"No models from {source.address} ({problem}). While serving, they join when it lists some.")


def _price(rate: float | None) -> str:
    return "unknown" if rate is None else f"${rate:.2f}/M blended" if rate else "free"


def _why_a_cascade_cannot_save(mesh: "Mesh") -> str | None:
    cheap = sum(member.cheap for member in mesh.lineup.members)
    if cheap < (needed := max(2, mesh.quorum)):
        return (
            f"it spares the strong worker when {needed} that are small or cheaper agree, and it has {cheap}. "
            "Add a worker, or set `price` or `tier`"
        )
    if mesh.policy.safety_critical and mesh.lineup.has_gap:
        return "a safety-critical turn always needs the strong worker's vote"
    return None


def _summary(mesh: "Mesh") -> str:
    policy, strong = mesh.policy, mesh.lineup.strong
    if strong is None:
        return "no worker yet"
    if mesh.gate_is_armed:
        gate = f"gate armed: small workers wait up to {policy.strong_patience:g} s for it"
    elif not mesh.lineup.has_gap:
        gate = f"gate off: every worker is {strong.tier} (set `tier` to arm it)"
    else:
        gate = "gate off: " + (
            "strong_patience is 0" if policy.strong_patience == 0 else "this strategy has none"
        )
    critical = ", safety-critical" if policy.safety_critical else ""
    return f"strategy {policy.strategy}{critical}, strong worker {strong.name}, {gate}"
