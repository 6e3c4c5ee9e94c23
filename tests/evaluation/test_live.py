"""`meshgate eval` against scripted workers on a real socket."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.scripts import errors, says
from tests.support.upstream import Upstream

QUESTIONS = [{"question": f"What is {n} + {n}?", "gold": 2 * n, "params": {"seed": n}} for n in range(1, 7)]
OUT = "set.answers.jsonl"


def contents(name):
    return Path(name).read_text()


def tear_last_line(name):
    Path(name).write_text(contents(name) + '{"id":3,"messages":[{"ro')


def adds(body):
    return says(f"<think>Easy.</think>It is {2 * body['seed']}.")


@pytest.fixture
async def upstream(stack, write):
    write(QUESTIONS)
    scripts = {"x-70b": adds, "y-3b": says("2"), "z-3b": says("")}
    return await stack.enter_async_context(Upstream(scripts).listening())


async def run(upstream, *flags):
    command = (sys.executable, "-m", "app", "eval", "set.jsonl", "--upstream", upstream.url, "--json", *flags)
    process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    output, complaints = await process.communicate()
    return process.returncode, output.decode(), complaints.decode()


async def test_a_pool_is_asked_recorded_and_scored_like_its_recording(upstream, evaluate):
    status, output, progress = await run(upstream, "--concurrency", "3")
    pool = json.loads(output)["pools"][0]
    assert (status, pool["strong"]) == (0, "x-70b")
    assert [model["value"] for model in pool["models"].values()] == pytest.approx([1, 1 / 6, 0])
    assert "6 of 6 questions are recorded in set.answers.jsonl" in progress
    assert "Easy" not in contents(OUT)
    assert json.loads(evaluate(OUT, "--json")[1])["pools"][0]["strategies"] == pool["strategies"]


async def test_a_run_that_a_worker_breaks_resumes_where_it_stopped(upstream):
    upstream.scripts["x-70b"] = lambda body: adds(body) if body["seed"] < 3 else errors(500)
    status, _, complaint = await run(upstream)
    assert status == 2 and "x-70b failed on question 5 (upstream_error). 2 of 6 questions" in complaint

    tear_last_line(OUT)  # as a killed run leaves it
    upstream.scripts["x-70b"] = adds
    upstream.asked.clear()
    status, output, _ = await run(upstream)
    assert (status, json.loads(output)["pools"][0]["questions"]) == (0, 6)
    assert [asked.body["seed"] for asked in upstream.asked_of("y-3b")] == [3, 4, 5, 6]


async def test_a_recording_of_other_questions_or_workers_is_left_alone(upstream, write):
    recorded = QUESTIONS[1] | {"outputs": {name: {"content": "4"} for name in upstream.scripts}}
    write([recorded], "old.jsonl")
    assert "holds another question as 1" in (await run(upstream, "--out", "old.jsonl"))[2]
    before = contents("set.jsonl")
    assert "holds the answers of other workers" in (await run(upstream, "--out", "set.jsonl"))[2]
    assert (contents("set.jsonl"), upstream.asked) == (before, [])
