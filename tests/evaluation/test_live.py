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


def save(name, text):
    Path(name).write_text(text, encoding="utf-8")


def tear_last_line(name):
    Path(name).write_text(contents(name) + '{"id":3,"messages":[{"ro')


def adds(body):
    return says(f"<think>Easy.</think>It is {2 * body['seed']}.")


@pytest.fixture
async def upstream(stack, write):
    write(QUESTIONS)
    scripts = {"x-70b": adds, "y-3b": says("2"), "z-3b": says("")}
    return await stack.enter_async_context(Upstream(scripts).listening())


async def run(upstream, *flags, file="set.jsonl"):
    command = (sys.executable, "-m", "app", "eval", file, "--upstream", upstream.url, "--json", *flags)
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


async def test_a_table_is_asked_by_its_prompt_and_each_field_is_scored(upstream):
    def labels(team):
        return says(json.dumps({"team": team, "urgent": True}))

    upstream.scripts |= {"x-70b": labels("billing"), "y-3b": labels("sales"), "z-3b": says("Billing!")}
    fields = {"team": {"enum": ["billing", "sales"]}, "urgent": {"type": "boolean"}}
    save("schema.json", json.dumps({"type": "object", "properties": fields}))
    save(
        "set.csv",
        "\ufeffText;Desk;urgent\r\nCharged twice;Billing;TRUE\r\nA refund;billing;no\r\nHello;;\r\n",
    )
    flags = (
        "--prompt",
        "Label: {text}",
        "--schema",
        "schema.json",
        "--gold",
        "team=desk",
        "--gold",
        "urgent",
    )
    status, output, notes = await run(upstream, *flags, file="set.csv")
    pool = json.loads(output)["pools"][0]
    assert (status, pool["wrong"]) == (0, [3]) and "1 rows have no right answer" in notes
    assert pool["fields"]["team"]["models"] == {"x-70b": 1, "y-3b": 0, "z-3b": 0}
    assert pool["fields"]["urgent"]["accuracy"]["value"] == 0.5
    assert upstream.asked[0].body["messages"][0]["content"] == "Label: Charged twice"
    assert "give --gold one of its columns" in (await run(upstream, "--prompt", "{text}", file="set.csv"))[2]


async def test_the_judges_verdicts_are_kept_so_that_a_replay_needs_no_judge(upstream, write, evaluate):
    essays = {
        name: {
            "content": f"Opinions differ. {view} seems wise, though much depends on the weather. " * 9,
            "correct": True,
        }
        for name, view in (("y-3b", "Waiting"), ("z-3b", "Staying put"))
    }
    write([{"question": "What should I do?", "outputs": essays, "source": "mine"}])
    before, upstream.scripts["x-70b"] = contents("set.jsonl"), says("AGREE")
    assert json.loads(evaluate("set.jsonl", "--json")[1])["pools"][0]["unsure_turns"] == 1
    for _ in range(2):
        pool = json.loads((await run(upstream))[1])["pools"][0]
        assert (pool["dissent"], len(upstream.asked)) == ([{"up_to": 0, "turns": 1, "wrong": 0}], 1)
    assert json.loads(evaluate(OUT, "--json")[1])["pools"][0]["dissent"] == pool["dissent"]
    assert (contents("set.jsonl"), json.loads(contents(OUT))["source"]) == (before, "mine")


async def test_learn_teaches_a_gateway_and_a_second_run_adds_nothing(
    upstream, write, start, monkeypatch, tmp_path
):
    write([{"question": f"What is {n} + {n}?", "gold": 2 * n, "params": {"seed": n}} for n in range(2, 52)])
    upstream.scripts |= {"x-70b": says("1"), "y-3b": adds, "z-3b": adds}
    assert "--learn needs a journal" in (await run(upstream, "--learn"))[2]
    monkeypatch.setenv("MESHGATE_JOURNAL__URL", url := f"sqlite:///{tmp_path}/journal.db")
    for _ in range(2):
        assert "'mesh' now has 50 labels" in (await run(upstream, "--learn"))[2]
    gateway = await start(dict(upstream.scripts), journal={"url": url}, workers={"x-70b": {"params_b": 70}})
    answer = await gateway.ask(seed=60, messages=[{"role": "user", "content": "What is 60 + 60?"}])
    assert (answer.text, answer.mesh["p_correct"] > 0.9) == ("It is 120.", True)


async def test_a_worker_with_no_backer_is_sampled_again_if_the_mesh_takes_second_looks(upstream, monkeypatch):
    monkeypatch.setenv("MESHGATE_MESH__SECOND_LOOK", "2")
    assert (await run(upstream))[0] == 0
    recorded = [json.loads(line)["outputs"]["x-70b"] for line in contents(OUT).splitlines()]
    assert not any("resamples" in output for output in recorded)  # each question sets a seed
    save("free.jsonl", json.dumps({"question": "What is 1 + 2?", "gold": 3}))
    upstream.scripts["x-70b"] = says("3")
    assert (
        json.loads((await run(upstream, file="free.jsonl"))[1])["pools"][0]["second_look"]["more_calls"] == 1
    )
