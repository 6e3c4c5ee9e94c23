"""A model server that costs little and answers as the last message tells it to. Its port is its argument."""

import asyncio
import json
import random
import sys
from functools import cache

from app.cli.process import run_async
from tests.support.scripts import DONE, USAGE, Script, calls, frame, hangs, replies_json, says
from tests.support.upstream import Upstream

WORKERS = [f"m{number}" for number in range(50)]
RESULT = 42
_HEAD = {"id": "chatcmpl-1", "created": 1, "model": "m0"}


def order(chunks: int = 8, gap_s: float = 0, delay_s: float = 0, word: str = "word ", hang: str = "") -> str:
    """What to put in a message. The worker named by `hang` never answers."""
    return json.dumps([chunks, gap_s, delay_s, word, hang])


def special(kind: str, argument: str | int) -> str:
    """An order whose reply differs from worker to worker.

    It is a `call` with these arguments, or with this many bytes of `lines`; this many bytes of `prose`, or of
    `working` that ends in `RESULT`; or a `guess` at `RESULT`, which is drawn from this seed.
    """
    return json.dumps({kind: argument})


@cache
def _words(model: str) -> list[str]:
    chance = random.Random(model)
    return ["".join(chance.choices("aeioulnrst", k=6)) for _ in range(500)]


def _prose(model: str, size: int) -> str:
    chance, words = random.Random(model), _words(model)
    return " ".join(" ".join(chance.choices(words, k=14)).capitalize() + "." for _ in range(size // 100))


def _special(ordered: str, model: str) -> Script:
    match json.loads(ordered):
        case {"call": arguments}:
            return calls(("save", arguments))
        case {"lines": size}:
            words = _words(model)
            return calls(("save", {"lines": [{"n": n, "text": words[n % 500]} for n in range(size // 32)]}))
        case {"prose": size}:
            return says(_prose(model, size))
        case {"working": size}:
            return says(f"{_prose(model, size)}\nThe answer is {RESULT}.")
        case {"guess": seed}:
            return says(str(RESULT + random.Random(f"{model} {seed}").choice([0, 0, 0, 0, 1, 2])))
    raise ValueError(ordered)


def _pieces(word: str, chunks: int) -> list[str]:
    """Numbered, since LiteLLM ends a stream whose chunks repeat."""
    return [f"{word}{number} " for number in range(chunks)]


def expected(ordered: str) -> str:
    chunks, _, _, word, _ = json.loads(ordered)
    return "".join(_pieces(word, chunks))


def _chunk(delta: dict, finish_reason: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return frame({**_HEAD, "object": "chat.completion.chunk", "choices": [choice]})


@cache
def _script(ordered: str, model: str, stream: bool) -> Script:
    if ordered.endswith("AGREE or CONFLICT?"):
        return says("AGREE")
    if ordered.startswith("{"):
        return _special(ordered, model)
    chunks, gap_s, delay_s, word, hang = json.loads(ordered)
    if model == hang:
        return hangs()
    if not stream:
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": expected(ordered)},
            "finish_reason": "stop",
        }
        whole = {**_HEAD, "object": "chat.completion", "choices": [choice], "usage": USAGE}
        return replies_json(whole, after=delay_s + gap_s * (chunks - 1))
    usage = frame({**_HEAD, "object": "chat.completion.chunk", "choices": [], "usage": USAGE})
    first, *rest = _pieces(word, chunks)
    frames = [_chunk({"role": "assistant", "content": first}), *(_chunk({"content": each}) for each in rest)]
    frames[-1] += _chunk({}, "stop") + usage + DONE
    if not gap_s:
        return Script([delay_s, b"".join(frames)])
    return Script([delay_s, *(step for each in frames for step in (each, gap_s))][:-1])


def answer(body: dict) -> Script:
    ordered = body["messages"][-1]["content"].rpartition("\n")[2]
    return _script(ordered, body["model"], bool(body.get("stream")))


async def main(port: int) -> None:
    upstream = Upstream(dict.fromkeys(WORKERS, answer))
    upstream.keeps_requests = False
    async with upstream.listening(port):
        await asyncio.sleep(3600)


if __name__ == "__main__":
    run_async(main(int(sys.argv[1])))
