"""The requests with which `meshgate check` tries a worker and a judge."""

import asyncio
from typing import Any

from msgspec import Struct

from app.agreement import (
    JUDGE_PARAMS,
    TRIAL_PAIRS,
    Agreement,
    judge_messages,
    read_answer,
    read_conversation,
    read_verdict,
)
from app.chat.reply import Failure, Fault, Reply
from app.chat.request import Request
from app.upstream.call import Call
from app.upstream.client import Client
from app.upstream.probe import run_within
from app.upstream.worker import Worker

# Long enough for a server that loads a model on demand.
TRY_S = 60

_PLAIN: dict[str, Any] = {"messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 32}
_LS = {"id": "call_1", "type": "function", "function": {"name": "shell", "arguments": '{"command": "ls"}'}}
_SHELL = {
    "name": "shell",
    "description": "Runs a command.",
    "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}
_ASKED = [
    {"role": "system", "content": "You are a coding agent. Be brief."},
    {"role": "user", "content": "List the files here."},
]
# Agents send back the reasoning that they were given, and pi sends `store`.
_ANSWERED = [
    {"role": "assistant", "content": "There is notes.txt.", "reasoning_content": "I found one file."},
    {"role": "user", "content": "How many files is that?"},
]
_CHAT = _PLAIN | {"messages": [*_ASKED, *_ANSWERED], "temperature": 0, "store": False}
_AGENT = _CHAT | {
    "messages": [
        *_ASKED,
        {"role": "assistant", "content": None, "tool_calls": [_LS]},
        {"role": "tool", "tool_call_id": _LS["id"], "content": "notes.txt"},
        *_ANSWERED,
    ],
    "tools": [{"type": "function", "function": _SHELL}],
    "tool_choice": "auto",
}
# The server took the request. What a model makes of 32 tokens is not on trial.
_TAKEN = (Fault.EMPTY, Fault.BAD_TOOL_CALL)


class WorkerTrial(Struct):
    failure: Failure | None = None
    plain_s: float | None = None
    """How long a plain request took, if it was answered."""
    refuses_tools: bool = False
    adaptations: list[str] = []


class JudgeTrial(Struct):
    failure: Failure | None = None
    right: int = 0
    false_agreements: int = 0
    false_alarms: int = 0
    unclear: int = 0
    slowest_s: float = 0


async def try_worker(client: Client, worker: Worker) -> WorkerTrial:
    """A plain request, and then one such as an agent sends."""
    trial, clock = WorkerTrial(), asyncio.get_running_loop().time

    async def send(body: dict[str, Any]) -> Failure | None:
        call = Call(client, worker, Request({"model": ""} | body))
        outcome = await run_within(call, TRY_S)
        trial.adaptations += [each for each in call.adaptations if each not in trial.adaptations]
        if isinstance(outcome, Reply) or outcome.fault in _TAKEN:
            return None
        return None if outcome.fault is Fault.SILENT and call.draft.chars else outcome

    started = clock()
    if failure := await send(_PLAIN):
        return WorkerTrial(failure)
    trial.plain_s = clock() - started
    trial.failure = await send(_CHAT if worker.facts.tools is False else _AGENT)
    if trial.failure and trial.failure.fault is Fault.NO_TOOLS:
        trial.refuses_tools, trial.failure = True, await send(_CHAT)
    return trial


async def try_judge(client: Client, judge: Worker) -> JudgeTrial:
    """One pair at a time, so that each is timed alone."""
    trial, clock = JudgeTrial(), asyncio.get_running_loop().time
    for pair in TRIAL_PAIRS:
        question = read_conversation([{"role": "user", "content": pair.question}])
        messages = judge_messages(question, read_answer(question, pair.a), read_answer(question, pair.b))
        request, started = Request({"model": "", "messages": messages} | JUDGE_PARAMS), clock()
        outcome = await run_within(Call(client, judge, request, reasoning=False), TRY_S)
        if isinstance(outcome, Failure) and outcome.fault not in _TAKEN:
            return JudgeTrial(outcome)
        trial.slowest_s = max(trial.slowest_s, clock() - started)
        verdict = read_verdict(outcome.text) if isinstance(outcome, Reply) else Agreement.UNSURE
        if verdict is pair.expected:
            trial.right += 1
        elif verdict is Agreement.SAME:
            trial.false_agreements += 1
        elif verdict is Agreement.DIFFERENT:
            trial.false_alarms += 1
        else:
            trial.unclear += 1
    return trial
