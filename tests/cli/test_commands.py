"""The commands, as real processes."""

import asyncio
import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import httpx
import pytest

from tests.support.gateway import CHAT, QUESTION, as_process
from tests.support.programs import require
from tests.support.scripts import errors, says
from tests.support.upstream import Upstream

ROOT = Path(__file__).parents[2]


@pytest.fixture
async def upstream(stack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scripts = {"qwen3-32b": says("Canberra [bold]\x1b[2J", 0.1), "llama3.2:3b": says("Sydney")}
    return await stack.enter_async_context(Upstream(scripts).listening())


async def meshgate(*arguments):
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "app", *arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    output, _ = await process.communicate()
    return process.returncode, output.decode()


async def test_serve_with_nothing_configured_says_what_to_do(upstream):
    status, output = await meshgate("serve")
    assert status == 2 and "meshgate demo" in output and "--upstream" in output


async def test_serve_with_one_url_prints_the_pool_answers_ask_and_logs_json(upstream):
    async with as_process("--upstream", upstream.url.removesuffix("/v1"), log=subprocess.PIPE) as (
        url,
        process,
    ):
        assert "strong worker qwen3-32b, gate armed" in process.banner and "llama3.2:3b" in process.banner
        status, output = await meshgate("ask", QUESTION[0]["content"], "--url", url)
        assert json.loads(await process.stderr.readline())["winner"] == "qwen3-32b"
        assert status == 0 and output.startswith("Canberra [bold][2J\n")
        assert "Sydney" in output and "needs review" in output
        status, output = await meshgate("serve", "--upstream", upstream.url, "--port", url.rpartition(":")[2])
        assert status == 2 and "cannot listen" in output
    status, output = await meshgate("ask", "Anyone?", "--url", url)
    assert status == 2 and "meshgate serve" in output


async def test_check_tries_each_worker(upstream, monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("MESHGATE_MESH__QUORUM", "3")
        status, output = await meshgate("check", "--upstream", upstream.url)
    assert status == 1 and "its quorum is 3" in output
    status, output = await meshgate("check", "--upstream", upstream.url)
    assert status == 0 and "32B" in output and "gate armed" in output
    upstream.scripts["llama3.2:3b"] = errors(401)
    status, output = await meshgate("check", "--upstream", upstream.url)
    assert status == 1 and "FAILED, unauthorized" in output


@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_it_serves_when_installed_outside_the_checkout(upstream, tmp_path, source):
    def run(*command):
        subprocess.run(command, check=True, capture_output=True)

    project = tmp_path / "project"
    shutil.copytree(ROOT / "app", project / "app")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, project)
    if source == "git":
        git = require("git"), "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
            run(*git, *step)
        target = f"git+{project.as_uri()}"
    else:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, project)
        target = next(tmp_path.glob("*.whl"))
    venv.create(tmp_path / "env")
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        tmp_path / "env",
        "install",
        "--no-compile",
        "-c",
        ROOT / "constraints.txt",
        target,
    )
    command = [tmp_path / "env" / "bin" / "meshgate"]
    async with (
        as_process("--upstream", upstream.url, command=command) as (url, _),
        httpx.AsyncClient() as client,
    ):
        assert (await client.post(url + CHAT, json={"model": "mesh", "messages": QUESTION})).json()["mesh"][
            "agent_count"
        ] == 2
        assert "meshgate" in (await client.get(url)).text
