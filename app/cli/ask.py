"""`meshgate ask`"""

import argparse
import json
import os
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import httpx

from app.cli.show import say, table
from app.errors import UserError


def run(args: argparse.Namespace) -> int:
    if not args.prompt.strip():
        raise UserError("the prompt is empty")
    return ask(args.url, args.prompt, args.model, os.environ.get("MESHGATE_API_KEY", ""))


def ask(url: str, prompt: str, model: str = "mesh", key: str = "", **parameters: Any) -> int:
    base = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1")
    body = {"model": model, "messages": [{"role": "user", "content": prompt}], **parameters}
    headers = {"authorization": f"Bearer {key.strip()}"} if key.strip() else {}
    try:
        # The gateway ends every turn by its own timeout.
        response = httpx.post(
            f"{base}/v1/chat/completions", json=body, headers=headers, timeout=httpx.Timeout(None, connect=5)
        )
        reply = response.json()
        outcome = _text(reply["choices"][0]["message"]) if response.is_success else reply["error"]["message"]
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(
            f"no gateway answers at {base} ({type(error).__name__}); start one with `meshgate serve`"
        ) from None
    except (ValueError, LookupError, TypeError):
        raise UserError(f"what answers at {base} is not a gateway") from None

    hint = " Set MESHGATE_API_KEY." if response.status_code == httpx.codes.UNAUTHORIZED else ""
    say(outcome if response.is_success else f"Error {response.status_code}: {outcome}{hint}")
    if "mesh" in reply:
        say()
        show_votes(reply["mesh"])
    return 0 if response.is_success else 1


def _text(message: dict[str, Any]) -> str:
    return message["content"] or message.get("refusal") or ""


def show_votes(mesh: dict[str, Any]) -> None:
    """A response's `mesh` object."""
    rows = [
        (
            worker["name"] + (" *" if worker["name"] == mesh["winner"] else ""),
            worker["tier"],
            worker["status"] + (f" ({worker['reason']})" if worker["reason"] else ""),
            _vote(worker, mesh),
            None if worker["latency_ms"] is None else f"{worker['latency_ms'] / 1000:.2f} s",
            worker["answer"] and " ".join(worker["answer"].split()),
        )
        for worker in mesh["workers"]
    ]
    table(("worker", "tier", "status", "vote", "time", "answer"), rows)
    say(f"  {', '.join(_outcome(mesh))}")
    if mesh["degraded"]:
        say("  Degraded: the strong worker gave no answer, and no big worker backs this one.")
    if mesh["agreement"] == "unsure":
        say("  Unsure: neither the rules nor a judge could tell whether some of the replies agree.")
    for path, field in (mesh["fields"] or {}).items():
        if field["dissent_ratio"]:
            say(f"  Disputed field {path}: {'; '.join(map(_backed_value, field['values']))}")


def _vote(worker: dict[str, Any], mesh: dict[str, Any]) -> str | None:
    if worker["agrees"] is not None:
        return "agrees" if worker["agrees"] else "differs"
    return "unsure" if worker["status"] == "answered" and mesh["agreement"] == "unsure" else None


def _outcome(mesh: dict[str, Any]) -> Iterator[str]:
    yield f"decision {mesh['decision'] or 'none'}"
    yield f"gate {mesh['gate']}"
    if mesh["dissent_ratio"] is not None:
        yield f"dissent {mesh['dissent_ratio']:.2f}" + " (by the judge)" * (mesh["agreement"] == "judge")
    else:
        yield "dissent unknown" + " (fewer than two votes)" * (mesh["agent_count"] < 2)
    if mesh["needs_review"]:
        yield "needs review"
    if looks := mesh["second_looks"]:
        yield f"second looks {looks}"
    if mesh["p_correct"] is not None:
        yield f"p_correct {mesh['p_correct']:.2f}"
    yield f"cost {_dollars(mesh['cost'], estimated=mesh['cost_estimated'])}"
    yield f"{mesh['latency_ms'] / 1000:.2f} s"


def _dollars(cost: float | None, *, estimated: bool) -> str:
    if not cost:
        return "unknown" if cost is None else "$0"
    return "about " * estimated + f"${Decimal(f'{cost:.3g}'):f}"


def _backed_value(entry: dict[str, Any]) -> str:
    return f"{json.dumps(entry['value'], ensure_ascii=False)} from {', '.join(entry['workers'])}"
