"""The samples in the README and the docs run. A fence with a title is for somewhere else, and does not."""

import asyncio
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import trustme

from app.chat.reply import Fault
from app.cli import build_parser
from app.config.journal import JournalSettings
from app.config.keys import NamedKey
from app.config.load import load_settings
from app.config.server import Server
from app.config.settings import MeshSettings
from app.config.upstream import Upstream as UpstreamSettings
from tests.support.gateway import as_process
from tests.support.programs import require
from tests.support.scripts import says
from tests.support.upstream import Upstream

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def samples(language, starting=""):
    return [
        pytest.param(code, id=f"{path.stem}-{number}")
        for path, text in PAGES.items()
        for number, code in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", text))
        if code.startswith(starting)
    ]


@pytest.fixture
async def run(serve):
    url, _ = await serve(dict.fromkeys(("big", "s1", "s2"), says("Canberra")))

    async def run(*command, code):
        code = code.replace("http://127.0.0.1:8400", url)
        process = await asyncio.create_subprocess_exec(*command, "-c", code, stdout=asyncio.subprocess.PIPE)
        return (await process.communicate())[0].decode(), process.returncode

    return run


@pytest.mark.parametrize("code", samples("toml"))
def test_config_samples_load(code, tmp_path, monkeypatch):
    monkeypatch.delenv("MESHGATE_JOURNAL__URL")
    for variable in re.findall(r'"([A-Z]+_[A-Z_]+)"', code):
        monkeypatch.setenv(variable, f"the-{variable}")
    (tmp_path / "config.toml").write_text(code)
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    assert load_settings(tmp_path / "config.toml").model_fields_set


@pytest.mark.parametrize("code", samples("sh", "curl"))
async def test_curl_samples_get_an_answer(code, run):
    require("curl")
    output, status = await run("sh", code=code)
    assert status == (28 if "--max-time" in code else 0)
    assert output and not re.search(r'"error":\s*\{', output)


@pytest.mark.parametrize("code", samples("python"))
async def test_python_samples_print_the_answer(code, run):
    output, status = await run(sys.executable, code=code)
    assert status == 0 and "Canberra" in output


def commands_in(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("meshgate ")]


def reply_to(body):
    return says('{"category": "billing", "urgent": false}' if "response_format" in body else "Canberra")


@pytest.mark.parametrize("code", [sample for sample in samples("sh") if commands_in(*sample.values)])
async def test_meshgate_commands_run(code, stack, tmp_path, monkeypatch):
    upstream = await stack.enter_async_context(
        Upstream(dict.fromkeys(("a-3b", "b-3b"), reply_to)).listening()
    )
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "config.toml").write_text(f'[[upstreams]]\nbase_url = "{upstream.url}"\n')
    monkeypatch.setenv("MESHGATE_JOURNAL__URL", f"sqlite:///{tmp_path}/journal.db")
    url, _ = await stack.enter_async_context(as_process(cwd=tmp_path))
    code = code.replace("http://127.0.0.1:8400", url).replace("http://127.0.0.1:11434", upstream.url)
    for command, *arguments in commands_in(code):
        if command == "demo":  # it has tests of its own, with real models
            assert build_parser().parse_args([command, *arguments]).module
        elif command == "serve":
            async with as_process(*arguments, cwd=tmp_path / "examples" if arguments else tmp_path) as (
                _,
                served,
            ):
                assert "a-3b" in served.banner
        else:
            arguments += ["--url", url] * (command == "ask")
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "app", command, *arguments),
                cwd=tmp_path,
                stdout=asyncio.subprocess.PIPE,
            )
            assert ((await process.communicate())[0] != b"", process.returncode) == (True, 0)


@pytest.mark.parametrize("code", samples("sh"))
def test_scripts_and_files_exist(code):
    for line in code.splitlines():
        for path in re.findall(r"\b(?:scripts|examples|deploy)/[\w./-]+", line):
            assert (ROOT / path).exists() or path.endswith(".env")
        for module in re.findall(r"-m benchmarks\.(\w+)", line):
            assert (ROOT / "benchmarks" / f"{module}.py").exists()


async def test_the_readmes_response_has_todays_fields(start):
    shown = json.loads(re.search(r"(?ms)^```json\n(.*?)^```", PAGES[ROOT / "README.md"])[1])["mesh"]
    actual = (await (await start({"s1": says("4")})).ask()).mesh
    assert (shown.keys(), shown["workers"][0].keys()) == (actual.keys(), actual["workers"][0].keys())


def test_every_setting_and_reason_is_documented():
    names = [*Server.model_fields, *UpstreamSettings.model_fields, *MeshSettings.model_fields]
    assert [name for name in names if f"`{name}`" not in PAGES[ROOT / "docs/configuration.md"]] == []
    names = [*JournalSettings.model_fields, *NamedKey.model_fields]
    assert [name for name in names if f"`{name}`" not in PAGES[ROOT / "docs/journal.md"]] == []
    assert [fault for fault in Fault if f"`{fault}`" not in PAGES[ROOT / "docs/reliability.md"]] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", PAGES[linked])
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
