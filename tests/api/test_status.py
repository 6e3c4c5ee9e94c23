"""What each key is told of the gateway."""

import pytest

from tests.support.scripts import says
from tests.support.upstream import Upstream

pytestmark = pytest.mark.looptime


async def test_a_key_is_shown_only_its_models_and_no_other_keys_name(start, monkeypatch):
    monkeypatch.setenv("SUPPORT", "support-key")
    gateway = await start(
        {"big": says("4"), "s1": says("4")},
        server={"admin_keys": ["boss"]},
        keys=[{"name": "support", "key_env": "SUPPORT", "models": ["careful"]}],
        meshes={"careful": {"safety_critical": True}},
    )

    async def shown(key):
        models, status = [(await gateway.get(path, key)).json for path in ("/v1/models", "/v1/mesh/status")]
        return (
            [model["id"] for model in models["data"]],
            [mesh["name"] for mesh in status["meshes"]],
            status["key_names"],
            (await gateway.get("/v1/models/big", key)).status,
        )

    assert await shown("support-key") == (["careful"], ["careful"], [], 404)
    assert await shown("boss") == (["mesh", "careful", "big", "s1"], ["mesh", "careful"], ["support"], 200)


async def test_only_an_admin_is_told_the_address_of_an_upstream_with_no_worker(start):
    upstream = Upstream({})
    keys = {"api_keys": ["ann"], "admin_keys": ["boss"]}
    gateway = await start(upstream, upstreams=[{"base_url": upstream.url}], server=keys)
    awaited = [
        (await gateway.get("/v1/mesh/status", key)).json["awaited_upstreams"] for key in ("ann", "boss")
    ]
    assert [[each["address"] for each in listed] for listed in awaited] == [[None], [upstream.url]]


async def test_only_an_admin_can_reset_what_a_mesh_has_learnt(start):
    gateway = await start({"big": says("4")}, server={"api_keys": ["ann"], "admin_keys": ["boss"]})
    tries = [("mesh", "ann"), ("other", "boss"), ("mesh", "boss")]
    answers = [await gateway.request("DELETE", f"/v1/mesh/learning/{name}", b"", key) for name, key in tries]
    assert [answer.status for answer in answers] == [403, 404, 200]
