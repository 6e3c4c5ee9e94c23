"""What the commands print for people. Text from servers and models is never taken for markup or escapes."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from app.engine.pool import Mesh, Pool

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


def show_pool(pool: "Pool", states: dict[str, str] | None = None) -> None:
    """`states` says how each worker did when it was tried."""
    for mesh in pool.meshes.values():
        if mesh.direct:
            continue
        say(f"Model {mesh.name!r}: {_summary(mesh)}")
        rows = [
            (
                member.name,
                f"{member.params_b:.3g}B" if worker.size_is_known else f"unknown (as {member.params_b:g}B)",
                member.tier,
                f"{worker.context_length or 'unknown'}" + " (assumed)" * worker.facts.context_is_assumed,
                {True: "yes", False: "no", None: "unknown"}[worker.facts.tools],
                (states or {}).get(member.name, "up" if worker.reachable else "down"),
            )
            for member, worker in zip(mesh.lineup.members, mesh.workers.values(), strict=True)
        ]
        if rows:
            table(("worker", "size", "tier", "context", "tools", "state"), rows)
        if rows and mesh.quorum > len(rows):
            say(f"  It cannot answer: its quorum is {mesh.quorum}, by `quorum` or `safety_critical`.")
    for source in pool.sources.values():
        if source.wanted is None and not any(facts.chat for facts in (source.models or {}).values()):
            problem = f"{source.fault} at /models" if source.fault else "it lists no chat model"
            address = source.endpoint.base.copy_with(query=None)
            say(f"No models from {address} ({problem}). While serving, they join when it lists some.")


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


def show_votes(mesh: dict[str, Any]) -> None:
    """A response's `mesh` object."""
    rows = [
        (
            worker["name"] + (" *" if worker["name"] == mesh["winner"] else ""),
            worker["tier"],
            worker["status"] + (f" ({worker['reason']})" if worker["reason"] else ""),
            {True: "agrees", False: "differs", None: None}[worker["agrees"]],
            None if worker["latency_ms"] is None else f"{worker['latency_ms'] / 1000:.2f} s",
            worker["answer"] and " ".join(worker["answer"].split()),
        )
        for worker in mesh["workers"]
    ]
    table(("worker", "tier", "status", "vote", "time", "answer"), rows)
    ratio = mesh["dissent_ratio"]
    dissent = "unknown (fewer than two votes)" if ratio is None else f"{ratio:.2f}"
    review = ", needs review" if mesh["needs_review"] else ""
    outcome = f"decision {mesh['decision'] or 'none'}, gate {mesh['gate']}"
    say(f"  {outcome}, dissent {dissent}{review}, {mesh['latency_ms'] / 1000:.2f} s")
