"""`meshgate check`"""

import argparse
import asyncio

from app.agreement import TRIAL_PAIRS
from app.chat.reply import Failure, Fault
from app.cli.process import run_async, settings_for
from app.cli.show import say, show_awaited, show_mesh
from app.cli.trials import TRY_S, JudgeTrial, WorkerTrial, try_judge, try_worker
from app.config.settings import Settings
from app.engine.mesh import Mesh
from app.engine.pool import Pool
from app.engine.roster import MAX_LISTED_MODELS
from app.pool.tiers import SMALLEST_JUDGE_B
from app.upstream.client import Client
from app.upstream.facts import listed_name
from app.upstream.worker import Worker

_ADVICE = {
    Fault.UNREACHABLE: "is the server running at its base_url, and on that scheme?",
    Fault.UNAUTHORIZED: "check api_key_env and the account's credit",
    Fault.UPSTREAM_ERROR: "check the base_url and the model's name",
    Fault.SILENT: f"no token in {TRY_S} s",
}
_WITHOUT_A_JUDGE = "Replies that the rules cannot compare stay unsure, and count towards a review."


def run(args: argparse.Namespace) -> int:
    return run_async(_run(settings_for(args)))


async def _run(settings: Settings) -> int:
    client = Client()
    try:
        return 0 if await check(settings, client) else 1
    finally:
        await client.close()


async def check(settings: Settings, client: Client) -> bool:
    """Prints what it finds, and returns whether every worker and mesh can answer. Raises `ConfigError`."""
    pool = Pool(settings, client)
    await pool.discover()
    say("The config is valid.")
    tried = await asyncio.gather(*(try_worker(client, worker) for worker in pool.workers.values()))
    trials = dict(zip(pool.workers, tried, strict=True))
    await pool.discover()  # a server may say more of a model now that it has loaded it
    states = {name: _state(trial) for name, trial in trials.items()}
    answering = {name for name, trial in trials.items() if trial.plain_s is not None}
    judged: dict[Worker, JudgeTrial] = {}
    for mesh in [mesh for mesh in pool.meshes.values() if not mesh.direct]:
        show_mesh(mesh, states)
        if judge := next((judge for judge in mesh.judges if judge.name in answering), None):
            judged[judge] = judged.get(judge) or await try_judge(client, judge)
            say(f"  Judge: {judge.name}. {_about_judge(judged[judge], mesh)}")
        elif len(mesh.workers) > 1:
            say(f"  No judge: {_why_no_judge(mesh)}. {_WITHOUT_A_JUDGE}")
    for name, worker in pool.workers.items():
        for finding in _findings(pool, worker, trials[name]) if name in trials else ():
            say(f"Worker {name!r} {finding}")
    show_awaited(pool)
    quorate = all(mesh.quorum <= len(mesh.workers) for mesh in pool.meshes.values())
    return pool.whole and quorate and not any(trial.failure for trial in tried)


def _state(trial: WorkerTrial) -> str:
    return f"FAILED, {trial.failure.fault}" if trial.failure else f"ok, {trial.plain_s:.2f} s"


def _findings(pool: Pool, worker: Worker, trial: WorkerTrial) -> list[str]:
    findings = []
    if trial.adaptations:
        findings.append(f"took a request only when adapted: {'; '.join(trial.adaptations)}.")
    if trial.refuses_tools or worker.facts.tools is False:
        findings.append("takes no tools, so it is skipped in turns that offer any.")
    if trial.failure and trial.plain_s is not None:
        findings.append(
            "answers a plain request, but FAILED an agent's (tools, a temperature, an earlier reply): "
            f"{_explain(trial.failure)}"
        )
    elif trial.failure:
        source = pool.sources[worker.settings.address]
        unlisted = source.chat_models and not listed_name(source.models or {}, worker.model)
        listed = f"; the server lists {', '.join(source.chat_models[:MAX_LISTED_MODELS])}" if unlisted else ""
        findings.append(f"FAILED, {trial.failure.fault}: {_explain(trial.failure)}{listed}")
    return findings


def _explain(failure: Failure) -> str:
    """The prompts are our own, so the server's words can be shown."""
    return failure.detail or failure.reason or _ADVICE.get(failure.fault, "see its log")


def _why_no_judge(mesh: Mesh) -> str:
    if mesh.policy.judge == "off":
        return '`judge` is "off"'
    if mesh.judges or mesh.policy.judge != "auto":
        return f"{', '.join(judge.name for judge in mesh.judges) or mesh.policy.judge} did not answer"
    return f"no worker has {SMALLEST_JUDGE_B}B parameters or more, and `judge` names none"


def _about_judge(trial: JudgeTrial, mesh: Mesh) -> str:
    if trial.failure:
        return f"It FAILED its trial, {trial.failure.fault}: {_explain(trial.failure)}"
    score = f"{trial.right} of {len(TRIAL_PAIRS)} trial pairs right"
    if trial.right < len(TRIAL_PAIRS):
        errors = (
            (trial.false_agreements, "called the same though they differ, which hides dissent"),
            (trial.false_alarms, "called different though they agree"),
            (trial.unclear, "with no clear verdict"),
        )
        listed = "; ".join(f"{count} {error}" for count, error in errors if count)
        return f'It FAILED its trial, with {score}: {listed}. Set `judge` to another worker, or to "off".'
    if trial.slowest_s > mesh.policy.judge_patience and not mesh.policy.safety_critical:
        return (
            f"It got {score}, but took up to {trial.slowest_s:.1f} s for one, and a turn waits only "
            f"{mesh.policy.judge_patience:g} s. Raise `judge_patience`."
        )
    return f"It got {score}, in up to {trial.slowest_s:.2f} s each."
