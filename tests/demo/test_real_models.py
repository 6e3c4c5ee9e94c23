"""`meshgate demo --tiny` with its real models in llama.cpp. The first run downloads 1 GB."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

import app
from tests.support.gateway import CHAT, eventually

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")

SMALL, BIG = "SmolLM2-135M", "SmolLM2-360M"


class Demo:
    def __init__(self, process):
        self.process = process
        self.greeting = self.read_until("Serving until Ctrl-C.")
        self.children = psutil.Process(process.pid).children(recursive=True)
        self.url = re.search(r"Base URL (\S+)/v1", self.greeting)[1]
        self.servers = dict(re.findall(r"(\S+) at (http\S+)", self.greeting))

    def read_until(self, words):
        lines = []
        for line in self.process.stdout:
            lines.append(line)
            if words in line:
                return "".join(lines)
        return pytest.fail(f"the demo ended without saying {words!r}:\n{''.join(lines)}")

    def ask(self, prompt, **fields):
        return httpx.post(self.url + CHAT, json=chat(prompt, **fields), timeout=300)

    def slot(self, model):
        return httpx.get(f"{self.servers[model]}/slots", timeout=60).json()[0]


def chat(prompt, **fields):
    # However slow this machine is, no turn is decided by a clock.
    policy = {"wait_for_all": True} | fields.pop("mesh", {})
    return {"model": "mesh", "messages": [{"role": "user", "content": prompt}], "mesh": policy} | fields


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def running_demo(folder):
    """It runs where a config and another `app` package lie, and must heed neither."""
    (folder / "config.toml").write_text("this is not TOML")
    (folder / "app.py").write_text("raise SystemExit('the wrong app')")
    variables = {
        "PYTHONPATH": str(Path(app.__file__).parents[1]),
        "MESHGATE_JOURNAL__URL": f"sqlite:///{folder / 'journal.db'}",
    }
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "app", "demo", "--tiny", "--port", "0"],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield Demo(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def demo(demo_extra, tmp_path_factory):
    with running_demo(tmp_path_factory.mktemp("demo")) as demo:
        yield demo


def test_it_discovers_the_models_and_shows_their_votes(demo):
    assert re.search(rf"{SMALL} +0\.135B +small +4096 +no +\S+ +up", demo.greeting)
    assert re.search(rf"{BIG} +0\.362B +big +4096 +no +\S+ +up", demo.greeting)
    assert f"strong worker {BIG}, gate armed" in demo.greeting
    assert re.search(r"\* +(big|small) +answered +agrees", demo.greeting)


def test_the_curl_line_that_it_prints_gets_an_answer(demo):
    _, url, _, body = shlex.split(re.search(r"curl .*", demo.greeting)[0])
    reply = httpx.post(url, content=body, timeout=300).json()
    assert reply["choices"][0]["message"]["content"]
    assert [worker["name"] for worker in reply["mesh"]["workers"]] == [SMALL, BIG]


def test_it_keeps_the_text_of_a_turn(demo):
    turn = demo.ask("What is 2 + 2?", max_tokens=4).json()["mesh"]["id"]
    assert httpx.get(f"{demo.url}/v1/mesh/turns/{turn}").json()["messages"][0]["content"] == "What is 2 + 2?"


def test_both_know_a_fact_and_logprobs_give_the_confidence(demo):
    reply = demo.ask("What is the capital of France?", max_tokens=12, mesh={"strategy": "confidence"}).json()
    assert "Paris" in reply["choices"][0]["message"]["content"]
    assert [worker["answer"] for worker in reply["mesh"]["workers"]] == ["Paris", "Paris"]
    assert 0.5 < reply["mesh"]["confidence"] < 1


async def test_tokens_come_live_and_a_caller_who_leaves_stops_the_models(demo):
    body = chat("Write a story.", stream=True, max_tokens=3000, ignore_eos=True, mesh={"wait_for_all": False})
    with httpx.stream("POST", demo.url + CHAT, json=body, timeout=300) as response:
        lines = response.iter_lines()
        chunks = (json.loads(line.removeprefix("data: ")) for line in lines if line)
        next(chunk for chunk in chunks if chunk["choices"][0]["delta"].get("content"))
        assert demo.slot(BIG)["is_processing"]
    await eventually(lambda: not any(demo.slot(model)["is_processing"] for model in (SMALL, BIG)))
    # This count takes in the tokens that the slot has written.
    assert all(demo.slot(model)["n_prompt_tokens"] < 3000 for model in (SMALL, BIG))


@pytest.mark.parametrize("prompt", ["word " * 9000, "1234567890" * 500], ids=["foreseen", "by the server"])
@pytest.mark.parametrize("stream", [False, True])
def test_an_overflow_is_a_400_that_gives_the_context(demo, prompt, stream):
    response = demo.ask(prompt, stream=stream)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "context_length_exceeded")
    assert "maximum context length is 4096 tokens" in response.json()["error"]["message"]


def test_a_large_token_cap_is_no_overflow(demo):
    assert demo.ask("What is the capital of France?", max_tokens=200_000, stop=["."]).status_code == 200


def test_a_server_that_dies_is_reported_and_the_other_answers_until_sigterm(demo_extra, tmp_path):
    with running_demo(tmp_path) as demo:
        next(child for child in demo.children if BIG in child.cmdline()).kill()
        assert f"server of {BIG} was ended by signal 9" in demo.read_until("Warning")
        assert demo.ask("What is the capital of France?", max_tokens=12).json()["mesh"]["winner"] == SMALL
        demo.process.terminate()
        assert demo.process.wait(60) == 0
        assert all(map(has_ended, demo.children))


@pytest.mark.parametrize(
    ("send", "name", "status"), [("killpg", "SIGINT", 0), ("kill", "SIGKILL", -9)], ids=["Ctrl-C", "SIGKILL"]
)
async def test_no_process_outlives_the_demo(demo_extra, tmp_path, send, name, status):
    with running_demo(tmp_path) as demo:
        assert len(demo.children) == 2
        getattr(os, send)(demo.process.pid, signal.Signals[name])
        assert demo.process.wait(60) == status
        await eventually(lambda: all(map(has_ended, demo.children)))
        assert demo.process.stdout.read().strip() == ""
