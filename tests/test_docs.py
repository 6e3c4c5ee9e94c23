"""The samples in the README and the docs run. A fence with a title is for somewhere else, and does not."""

import asyncio
import json
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from app.chat.reply import Fault
from app.cli import build_parser
from app.config.load import load_settings
from app.config.server import Server
from app.config.settings import MeshSettings
from app.config.upstream import Upstream
from tests.support.programs import require
from tests.support.scripts import says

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
    for upstream in tomllib.loads(code).get("upstreams", ()):
        monkeypatch.setenv(upstream.get("api_key_env", "UNUSED"), "key")
    (tmp_path / "config.toml").write_text(code)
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


@pytest.mark.parametrize("code", samples("sh"))
def test_meshgate_commands_parse_and_scripts_exist(code):
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("meshgate "):
            assert build_parser().parse_args(shlex.split(line, comments=True)[1:]).module
        for path in re.findall(r"\b(?:scripts|examples|deploy)/[\w./-]+", line):
            assert (ROOT / path).exists() or path.endswith(".env")
        for module in re.findall(r"-m benchmarks\.(\w+)", line):
            assert (ROOT / "benchmarks" / f"{module}.py").exists()


async def test_the_readmes_response_has_todays_fields(start):
    shown = json.loads(re.search(r"(?ms)^```json\n(.*?)^```", PAGES[ROOT / "README.md"])[1])["mesh"]
    actual = (await (await start({"s1": says("4")})).ask()).mesh
    assert (shown.keys(), shown["workers"][0].keys()) == (actual.keys(), actual["workers"][0].keys())


def test_every_setting_and_reason_is_documented():
    names = [*Server.model_fields, *Upstream.model_fields, *MeshSettings.model_fields]
    assert [name for name in names if f"`{name}`" not in PAGES[ROOT / "docs/configuration.md"]] == []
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
