"""Keys, and what a gateway without them refuses."""

import json

import pytest
from structlog.testing import capture_logs

from tests.support.scripts import says

pytestmark = pytest.mark.looptime


async def test_the_api_needs_a_key_and_probes_do_not(start):
    gateway = await start({"s1": says("4")}, server={"api_keys": ["ann"], "admin_keys": ["boss"]})
    assert [(await gateway.ask(key)).status for key in (None, "an", "é", "ann", "boss")] == [
        401,
        401,
        401,
        200,
        200,
    ]
    assert (await gateway.ask()).error["code"] == "invalid_api_key"
    assert (await gateway.get("/v1/models", x_api_key="ann", host="gateway.example")).status == 200
    for path in (
        "/v1/models",
        "/v1/mesh/status",
        "/v1/mesh/events",
        "/v1/mesh/reviews",
        "/v1/mesh/results/m-1",
    ):
        assert (await gateway.get(path)).status == 401
    for path in ("/healthz", "/readyz", "/metrics"):
        assert (await gateway.get(path)).status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8400", "origin": "http://localhost:8400"}, 200),
        ({"host": "[::1]:8400"}, 200),
        ({"host": "rebound.example:8400"}, 403),
        ({"host": "127.0.0.1.example"}, 403),
        ({"origin": "https://page.example"}, 403),
        ({"origin": "http://localhost@page.example"}, 403),
        ({"origin": "null"}, 403),
    ],
)
async def test_without_keys_a_foreign_host_or_origin_is_refused(start, headers, status):
    assert (await (await start({"s1": says("4")})).get("/v1/models", **headers)).status == status


async def test_one_log_line_and_the_metrics_hold_no_prompt_answer_or_key(start):
    gateway = await start(
        {"big": says("Canberra", 2), "s1": says("Sydney")}, server={"api_keys": ["hush-hush"]}
    )
    with capture_logs() as logs:
        answer = await gateway.ask("hush-hush")
    metrics = (await gateway.get("/metrics")).body
    assert [(line["event"], line["id"], line["winner"]) for line in logs] == [
        ("turn", answer.mesh["id"], "big")
    ]
    assert not any(
        secret in json.dumps(logs) + metrics for secret in ("Australia", "Canberra", "Sydney", "hush")
    )
    for sample in (
        'meshgate_requests_total{decision="strong",model="mesh",status="200"} 1.0',
        'meshgate_request_duration_seconds_sum{model="mesh"} 2.0',
        'meshgate_time_to_first_token_seconds_sum{model="mesh"} 2.0',
        'meshgate_dissent_ratio_sum{model="mesh"} 1.0',
        'meshgate_gate_total{outcome="strong_answered"} 1.0',
        'meshgate_worker_calls_total{status="answered",worker="s1"} 1.0',
        'meshgate_worker_tokens_total{kind="completion",worker="big"} 5.0',
    ):
        assert sample in metrics
