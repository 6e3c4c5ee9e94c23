"""Embeddings go to the upstream that serves the model, under the caller's key's limits."""

import pytest

from tests.support.scripts import errors, hangs, says

pytestmark = pytest.mark.looptime

PATH = "/v1/embeddings"
VECTORS = {"data": [{"index": 0, "embedding": [0.25, -1.0]}], "usage": {"prompt_tokens": 1000}}
ASKED = {"model": "vectors", "input": ["a", "b"], "dimensions": 2}


@pytest.fixture
def embedding(start):
    async def embedding(answer, **sections):
        url = "http://upstream.test/v1"
        embedder = {
            "model": "text-embedding-3-small",
            "name": "vectors",
            "price": {"input": 1000, "output": 0},
        }
        upstreams = [{"base_url": url, "model": "big"}, {"base_url": url, **embedder}]
        return await start({"big": says("4")}, documents={PATH: answer}, upstreams=upstreams, **sections)

    return embedding


async def test_the_request_and_its_answer_pass_through_under_the_upstreams_name(embedding):
    sent = []
    gateway = await embedding(lambda body: sent.append(body) or VECTORS)
    assert (await gateway.request("POST", PATH, ASKED)).json == VECTORS
    assert sent == [ASKED | {"model": "text-embedding-3-small"}]
    assert gateway.gateway.memory.used_bytes == 0


@pytest.mark.parametrize(
    ("answer", "changes", "status", "said"),
    [
        (VECTORS, {"model": "mesh"}, 404, "'mesh'"),
        (VECTORS, {"input": None}, 400, "input"),
        (errors(400, "dimensions is too small"), {}, 400, "dimensions is too small"),
        (errors(404), {}, 400, "gives no embeddings"),
        (errors(429, retry_after=7), {}, 429, "rate limited"),
        (errors(500, "a secret"), {}, 502, "The upstream failed: upstream_error."),
        (hangs(), {}, 504, "worker_timeout"),
    ],
)
async def test_a_failure_names_its_cause(embedding, answer, changes, status, said):
    refused = await (await embedding(answer)).request("POST", PATH, ASKED | changes)
    assert refused.status == status and said in refused.error["message"]


async def test_a_caller_that_leaves_ends_the_call(embedding):
    assert (await (await embedding(hangs())).request("POST", PATH, ASKED, leave_after=3)).took == 3


async def test_a_key_is_held_to_its_models_and_its_budget(embedding, monkeypatch, tmp_path):
    monkeypatch.setenv("CHAT_KEY", "chat")
    monkeypatch.setenv("SEARCH_KEY", "search")
    keys = [
        {"name": "chat", "key_env": "CHAT_KEY", "models": ["mesh"]},
        {"name": "search", "key_env": "SEARCH_KEY", "models": ["vectors"], "budget": 1.5},
    ]
    gateway = await embedding(VECTORS, keys=keys, journal={"url": f"sqlite:///{tmp_path}/journal.db"})
    statuses = [(await gateway.request("POST", PATH, ASKED, key)).status for key in ("chat", *["search"] * 3)]
    assert statuses == [404, 200, 200, 429]
