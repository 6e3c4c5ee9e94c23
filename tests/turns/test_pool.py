"""Which workers a mesh has: as discovery finds them, and after a reload."""

import asyncio

import pytest

from app.config.values import ConfigError
from tests.support.gateway import settings_for
from tests.support.scripts import errors, says
from tests.support.upstream import Upstream

pytestmark = pytest.mark.looptime

SAFE = {"safety_critical": True}


def ollama(**models):
    """Each model is its digest and what `/api/show` adds for it. All have 3B parameters and answer 4."""
    info = {"model_info": {"general.parameter_count": 3e9}, "capabilities": ["completion"]}
    return Upstream(
        dict.fromkeys(models, says("4")),
        {
            "/api/ps": {"models": []},
            "/api/tags": {
                "models": [{"name": name, "digest": digest} for name, (digest, _) in models.items()]
            },
            "/api/show": lambda body: info | models[body["model"]][1],
        },
    )


def vllm(**roots):
    entries = [{"id": name, "owned_by": "vllm", "max_model_len": 999} | root for name, root in roots.items()]
    return Upstream(dict.fromkeys(roots, says("4")), {"/v1/models": {"data": entries}})


def router(*entries):
    """llama.cpp's, listing these entries, of which `a` and `b` are configured."""
    listing = {"data": [{"owned_by": "llamacpp"} | entry for entry in entries]}
    return Upstream(dict.fromkeys("ab", says("4")), {"/v1/models": listing})


def preset(name, *args):
    return {"id": name, "status": {"value": "unloaded", "args": ["llama-server", "--model", "m.gguf", *args]}}


def modelfile(**shown):
    return {"modelfile": f"FROM /blobs/sha256-{'a' * 64}\n", **shown}


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("server", "voter"),
    [
        (vllm(a={"root": "org/m"}, b={"root": "org/m"}), "a"),
        (ollama(a=("d1", {}), b=("d1", {})), "a"),
        (ollama(a=("d1", modelfile()), b=("d2", modelfile(parameters="num_ctx 32768"))), "b"),
        (router(preset("a"), preset("b", "--threads", "2")), "a"),
    ],
    ids=["vLLM's root", "Ollama's digest", "a Modelfile with more context", "two presets of one file"],
)
async def test_one_model_under_two_names_votes_once(start, server, voter, listed):
    gateway = await start(server, **({"upstreams": [{"base_url": server.url}]} if listed else {}))
    assert (await gateway.ask()).statuses == {voter: "answered"}
    assert (await gateway.ask(mesh=SAFE)).status == 503
    assert [(await gateway.ask(model=name)).text for name in "ab"] == ["4", "4"]


@pytest.mark.parametrize("entries", [[{"id": "model.gguf"}], [{"id": "a", "aliases": ["b"]}, {"id": "c"}]])
async def test_llama_cpp_is_one_model_whatever_it_is_called(start, entries):
    gateway = await start(router(*entries))
    assert (await gateway.ask()).statuses == {"a": "answered"}


@pytest.mark.parametrize(
    ("server", "workers"),
    [
        (vllm(a={"root": "org/m"}, b={"root": "org/m", "parent": "a"}), {}),
        (ollama(a=("d1", modelfile()), b=("d2", modelfile(system="Be a lawyer."))), {}),
        (vllm(a={"root": "org/m"}, b={"root": "org/m"}), {"b": {"model": "a", "name": "b"}}),
        (vllm(a={"root": "org/m"}, b={"root": "org/m"}), {"b": {"extra_body": {"temperature": 1}}}),
        (vllm(a={"root": "/model"}, b={"root": "/model"}), {"b": {"base_url": "http://other.test"}}),
        (router(preset("a"), preset("b", "--lora", "law.gguf")), {}),
    ],
    ids=["an adapter", "a system prompt", "one name twice", "other parameters", "two servers", "a LoRA"],
)
async def test_what_differs_or_is_meant_votes_twice(start, server, workers):
    gateway = await start(server, workers=workers)
    assert (await gateway.ask(mesh=SAFE)).statuses == {"a": "answered", "b": "answered"}


@pytest.mark.parametrize("failing", [["/api/show"], ["/api/ps"], ["/api/show", "/api/ps", "/api/tags"]])
async def test_a_failed_look_erases_nothing(start, failing):
    server = ollama(
        llama=("d1", {}),
        qwen=("d2", {"model_info": {"general.parameter_count": 32e9}}),
        vectors=("d3", {"capabilities": ["embedding"]}),
    )
    pool = (await start(server, upstreams=[{"base_url": server.url}])).gateway.pool
    known = {name: worker.facts for name, worker in pool.workers.items()}
    server.documents |= dict.fromkeys(failing, errors(500))
    await asyncio.sleep(25)
    assert {name: worker.facts for name, worker in pool.workers.items()} == known
    assert (list(known), pool.meshes["mesh"].lineup.strong.name) == (["llama", "qwen"], "qwen")


@pytest.mark.parametrize(("chat", "ready"), [(says("4"), 200), (errors(400), 200), (errors(401), 503)])
async def test_a_key_that_is_refused_only_for_the_model_list_is_good(start, chat, ready):
    gateway = await start({"s1": chat}, documents={"/v1/models": errors(401)})
    assert (await gateway.get("/readyz")).status == ready
    await asyncio.sleep(25)
    assert (await gateway.get("/readyz")).status == ready
    assert len(gateway.upstream.asked) == (1 if ready == 200 else 3)


async def test_an_exception_does_not_end_discovery(start):
    upstream = Upstream({"s1": says("4")})
    gateway = await start(upstream, upstreams=[{"base_url": upstream.url}])
    upstream.documents["/v1/models"] = lambda _: 1 / 0
    await asyncio.sleep(15)
    upstream.documents, upstream.scripts["s2"] = {}, says("4")
    await asyncio.sleep(15)
    assert list(gateway.gateway.pool.workers) == ["s1", "s2"]


async def test_an_embeddings_model_is_served_and_is_no_worker(start):
    upstream = Upstream({"s1": says("4"), "text-embedding-3-small": says("")})
    upstream.documents["/local/v1/models"] = {"data": [{"id": "nomic-embed-text:latest"}]}
    named = settings_for(upstream).upstreams
    pool = (await start(upstream, upstreams=[*named, {"base_url": "upstream.test/local"}])).gateway.pool
    assert (list(pool.workers), pool.whole, pool.awaited) == (["s1"], True, [])
    found = [pool.server_of(name) for name in ("text-embedding-3-small", "nomic-embed-text")]
    assert [(endpoint.base.path, model) for _, endpoint, model in found] == [
        ("/v1", "text-embedding-3-small"),
        ("/local/v1", "nomic-embed-text:latest"),
    ]
    assert pool.server_of("other") is None


@pytest.mark.parametrize(
    ("mesh", "judges"),
    [
        ({}, ["eight", "big", "s1"]),
        ({"judge": "off"}, []),
        ({"judge": "eight", "workers": ["big", "s1"]}, ["eight"]),
        ({"workers": ["tiny"]}, []),
    ],
)
async def test_the_judges_of_a_mesh(start, mesh, judges):
    sizes = {"eight": {"params_b": 8}, "tiny": {"params_b": 1}}
    gateway = await start(dict.fromkeys(("big", "s1", *sizes), says("4")), workers=sizes, mesh=mesh)
    assert [judge.name for judge in gateway.gateway.pool.meshes["mesh"].judges] == judges


async def test_an_unknown_judge_stops_start_up(start):
    with pytest.raises(ConfigError, match=r"unknown judge 'bigg' in 'mesh'.*big"):
        await start({"big": says("4")}, mesh={"judge": "bigg"})


async def test_a_reload_keeps_what_is_unchanged_wherever_it_now_stands(start):
    gateway = await start(dict.fromkeys(("s1", "s2", "s3"), says("4")))
    pool, upstream = gateway.gateway.pool, gateway.upstream
    before, track = dict(pool.workers), pool.meshes["mesh"].track
    upstream.scripts = dict.fromkeys(("s4", "s3", "s1"), says("4"))
    await pool.reconfigure(settings_for(upstream, {"s3": {"weight": 2}}, mesh={"wait_for_all": True}))
    assert [name for name, worker in pool.workers.items() if worker is before.get(name)] == ["s1"]
    assert pool.meshes["mesh"].track is track
    assert (await gateway.ask()).statuses == dict.fromkeys(("s4", "s3", "s1"), "answered")
    await pool.reconfigure(settings_for(upstream, {"s3": {"model": "s1", "name": "s3"}}))
    assert pool.meshes["mesh"].track is not track


async def test_a_turn_in_flight_keeps_its_config(start):
    gateway = await start({"big": says("9", 10), "s1": says("4")})
    asking = asyncio.create_task(gateway.ask())
    await asyncio.sleep(1)
    only_small = Upstream({"s1": says("4")})
    await gateway.gateway.pool.reconfigure(settings_for(only_small, mesh={"strong_patience": 2}))
    assert ((await gateway.ask()).text, (await asking).text) == ("4", "9")


@pytest.mark.parametrize(
    "mistake", [{"mesh": {"workers": ["s9"]}}, {"mesh": {"judge": "s9"}}, {"workers": {"s2": {"name": "s1"}}}]
)
async def test_a_bad_reload_changes_nothing(start, mistake):
    gateway = await start(dict.fromkeys(("s1", "s2"), says("4")))
    pool = gateway.gateway.pool
    settings, meshes = pool.settings, pool.meshes
    with pytest.raises(ConfigError):
        await pool.reconfigure(settings_for(gateway.upstream, **mistake))
    assert pool.settings is settings and pool.meshes is meshes
    assert not any(worker.retired for worker in pool.workers.values())


async def test_after_a_reload_the_new_server_is_watched_and_the_old_one_left_alone(start):
    looks = []
    documents = {"/v1/models": lambda _: looks.append(1) or {"data": []}}
    gateway = await start({"s1": errors(500), "s2": says("4")}, documents=documents)
    for _ in range(5):
        await gateway.ask()
    pool, upstream = gateway.gateway.pool, gateway.upstream
    await pool.reconfigure(settings_for(upstream, upstreams=[{"base_url": "upstream.test/new"}]))
    await asyncio.sleep(1)
    assert [source.address for source in pool.awaited] == ["http://upstream.test/new/v1"]
    asked = len(looks), len(upstream.asked)
    upstream.documents["/new/v1/models"] = {"data": [{"id": "s2"}]}
    await asyncio.sleep(60)
    assert (list(pool.workers), (len(looks), len(upstream.asked))) == (["s2"], asked)
