"""The metrics, the alert rules and the Grafana dashboard, against a real Prometheus."""

import asyncio
import json
import math
import re
import subprocess

import aiohttp
import pytest
import yaml

from tests.deploy.rig import DEPLOY, ROOT, free_port, running
from tests.support.programs import require
from tests.support.scripts import errors, says
from tests.support.upstream import Upstream

PROMETHEUS = DEPLOY / "prometheus"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/meshgate.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
POOL = {"big": says("Canberra", after=0.02), "s1": says("Canberra"), "s2": says("Sydney"), "s3": errors(500)}


def promtool(*arguments, given=None):
    done = subprocess.run([require("promtool"), *arguments], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def names_in(text):
    return {re.sub(r"_(bucket|sum|count)$", "", name) for name in re.findall(r"\bmeshgate_\w+", text)}


def series_in(text):
    return {line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")}


def test_the_config_is_valid_and_the_rules_pass_their_tests():
    promtool("check", "config", PROMETHEUS / "prometheus.yml")
    promtool("check", "rules", PROMETHEUS / "alerts.yml")
    promtool("test", "rules", PROMETHEUS / "alerts.test.yml")


async def test_metrics_are_well_formed_and_are_those_that_the_rules_and_the_manual_name(start, tmp_path):
    server, journal = {"redis_url": f"redis://127.0.0.1:{free_port()}"}, {"url": f"sqlite:///{tmp_path}/j.db"}
    gateway = await start(POOL, server=server, journal=journal)
    await gateway.ask()
    exposed = (await gateway.get("/metrics")).body
    promtool("check", "metrics", given=exposed)
    assert names_in((PROMETHEUS / "alerts.yml").read_text()) <= names_in(exposed)
    assert names_in((ROOT / "docs/operations.md").read_text()) == names_in(exposed)


@pytest.mark.looptime
async def test_counters_are_there_at_zero_so_that_a_rate_sees_their_first_event(start):
    gateway = await start(POOL)
    before = series_in((await gateway.get("/metrics")).body)
    assert [(await gateway.ask(mesh={"quorum": n})).status for n in (3, 4)] == [200, 503]
    added = series_in((await gateway.get("/metrics")).body) - before
    assert names_in(" ".join(added)) == {"meshgate_worker_track_record", "meshgate_cost_dollars_total"}


async def test_every_dashboard_query_returns_data_under_traffic(stack, launch, http, tmp_path):
    program = require("prometheus")
    replica = await launch(await stack.enter_async_context(Upstream(POOL).listening()))
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = [replica.url.removeprefix("http://")]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
    await stack.enter_async_context(running(program, *flags, f"--web.listen-address={address}"))

    async def has_data(query):
        query = query.replace("$__rate_interval", "1m").replace("$__range", "1h")
        try:
            async with http.get(f"http://{address}/api/v1/query", params={"query": query}) as response:
                if response.status == 503:  # still starting
                    return False
                body = await response.json()
        except aiohttp.ClientConnectionError:
            return False
        assert body["status"] == "success", body
        return any(math.isfinite(float(series["value"][1])) for series in body["data"]["result"])

    empty = QUERIES
    for _ in range(200):
        await replica.ask(mesh={"wait_for_all": True})
        if not (empty := [query for query in empty if not await has_data(query)]):
            break
        await asyncio.sleep(0.2)
    assert empty == []
