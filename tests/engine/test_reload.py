"""A new config takes effect for new turns alone, and a bad one changes nothing."""

import asyncio
import signal

import aiohttp
import pytest
from structlog.testing import capture_logs

from app.config.values import ConfigError
from tests.support.gateway import as_process, eventually, settings_for
from tests.support.scripts import hangs, says
from tests.support.upstream import Upstream


@pytest.mark.looptime
async def test_a_turn_in_flight_keeps_the_config_that_it_began_with(start):
    gateway = await start({"big": hangs(), "s1": says("Sydney")})
    before = asyncio.create_task(gateway.ask())
    await asyncio.sleep(1)
    await gateway.gateway.reload(settings_for(gateway.upstream, mesh={"strong_patience": 4}))
    assert ((await gateway.ask()).took, (await before).took) == (4, 20)


@pytest.mark.looptime
async def test_keys_and_limits_change_at_once(start):
    gateway = await start({"s1": says("Sydney")}, server={"api_keys": ["old"]})
    await gateway.gateway.reload(
        settings_for(gateway.upstream, server={"api_keys": ["new"], "max_memory_mb": 7})
    )
    assert [(await gateway.ask(key)).status for key in ("old", "new")] == [401, 200]
    assert gateway.gateway.memory.limit_bytes == 7 * 2**20


@pytest.mark.looptime
async def test_what_needs_a_restart_says_so_and_stays(start):
    gateway = await start({"s1": says("Sydney")})
    with capture_logs() as logs:
        await gateway.gateway.reload(settings_for(gateway.upstream, server={"port": 1, "max_turns": 9}))
    server = gateway.gateway.settings.server
    assert (server.port, server.max_turns) == (8400, 9)
    assert [line["unchanged"] for line in logs if line["event"] == "restart_needed"] == [["server.port"]]


@pytest.mark.looptime
async def test_a_socket_that_is_open_to_others_never_loses_its_keys(start):
    gateway = await start({"s1": says("Sydney")}, server={"host": "0.0.0.0", "api_keys": ["key"]})
    with pytest.raises(ConfigError, match="open to other machines"):
        await gateway.gateway.reload(settings_for(gateway.upstream))
    assert (await gateway.ask()).status == 401


async def test_sighup_reads_the_file_again_and_a_bad_one_is_only_logged(stack, tmp_path):
    upstream = await stack.enter_async_context(Upstream({"s1": says("Sydney")}).listening())
    config, log = tmp_path / "config.toml", tmp_path / "log"
    config.write_text("")
    url, process = await stack.enter_async_context(
        as_process("--upstream", upstream.url, cwd=tmp_path, log=stack.enter_context(log.open("w")))
    )

    async def models_after(text, event):
        config.write_text(text)
        process.send_signal(signal.SIGHUP)
        await eventually(lambda: event in log.read_text())
        async with aiohttp.request("GET", f"{url}/v1/models") as response:
            return [model["id"] for model in (await response.json())["data"]]

    assert await models_after("[meshes.quick]\n", "pool_reloaded") == ["mesh", "quick", "s1"]
    assert await models_after("[mesh]\nstrategi = 1\n", "reload_failed") == ["mesh", "quick", "s1"]
    assert "did you mean 'strategy'" in log.read_text()
