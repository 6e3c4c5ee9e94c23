"""What is learnt from each kind of server. The llama.cpp and Ollama documents have the real ones' shape."""

import asyncio
from unittest.mock import ANY

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.chat.reply import Fault
from app.config.upstream import Upstream as UpstreamSettings
from app.upstream.client import Client
from app.upstream.discovery import list_models
from app.upstream.endpoint import Endpoint
from app.upstream.errors import UpstreamError
from app.upstream.facts import Facts, facts_for
from tests.support.scripts import replies_json, says
from tests.support.upstream import Upstream


async def discover(documents, wanted=None):
    upstream = Upstream(documents=documents)
    endpoint = Endpoint(UpstreamSettings(base_url=upstream.url))
    return await list_models(Client(upstream.transport()), endpoint, wanted)


def listing(*entries):
    return {"/v1/models": {"data": [{"id": entry} if isinstance(entry, str) else entry for entry in entries]}}


def llama_cpp(supports_tools):
    meta = {"n_ctx": 512, "n_ctx_train": 8192, "n_params": 1_700_000_000}
    props = {"chat_template_caps": {"supports_tools": supports_tools}}
    return listing({"id": "model.gguf", "owned_by": "llamacpp", "meta": meta}) | {"/props": props}


@pytest.mark.parametrize(("stated", "tools"), [(True, True), (False, False), ("no", None)])
async def test_llama_cpp_gives_the_context_of_a_slot_not_the_trained_one(stated, tools):
    assert await discover(llama_cpp(stated)) == {
        "model.gguf": Facts(server="llama.cpp", params_b=1.7, context_length=512, tools=tools, weights=ANY)
    }


async def test_only_llama_cpp_answers_to_any_name():
    assert facts_for(await discover(llama_cpp(True)), "other").context_length == 512
    assert facts_for(await discover(listing({"id": "one", "max_model_len": 512})), "other") is None


async def test_vllm_gives_its_context_and_no_size():
    entry = {"id": "Qwen/Qwen3-32B", "owned_by": "vllm", "max_model_len": 40960}
    assert await discover(listing(entry)) == {"Qwen/Qwen3-32B": Facts("vllm", context_length=40960)}


async def test_openrouter_gives_context_and_tool_support():
    documents = listing(
        {"id": "a/agent", "context_length": 200_000, "supported_parameters": ["tools", "seed"]},
        {"id": "b/writer", "context_length": 8192, "supported_parameters": ["seed"]},
        {"id": "c/router", "context_length": None, "supported_parameters": []},
    )
    assert await discover(documents) == {
        "a/agent": Facts(context_length=200_000, tools=True),
        "b/writer": Facts(context_length=8192, tools=False),
        "c/router": Facts(),
    }


async def test_lm_studio_gives_a_context_only_for_what_is_loaded():
    instance = {"config": {"context_length": 4096}}
    catalogue = [
        {"key": "loaded", "params_string": "26B-A4B", "loaded_instances": [instance]},
        {"key": "idle", "params_string": "270M", "loaded_instances": [], "max_context_length": 32768},
        {"key": "vectors", "type": "embedding", "params_string": None},
        {"key": "not-served", "params_string": "7B"},
    ]
    documents = listing("loaded", "idle", "vectors") | {
        "/api/ps": {"error": "no such endpoint"},
        "/api/v1/models": {"models": catalogue},
    }
    assert await discover(documents) == {
        "loaded": Facts(server="lmstudio", params_b=26, context_length=4096),
        "idle": Facts(server="lmstudio", params_b=0.27),
        "vectors": Facts(server="lmstudio", chat=False),
    }


async def test_a_bare_listing_tells_chat_models_from_others_by_name():
    models = await discover(listing("gpt-5", "text-embedding-3-small", "whisper-1", "tts-1", "watts-7b"))
    assert [name for name, facts in models.items() if facts.chat] == ["gpt-5", "watts-7b"]


class Ollama(Upstream):
    """Has one model, `big:latest`, which gets `context` tokens when it is loaded."""

    def __init__(self, context=4096, *, loaded=False, trained=131_072, **shown):
        self.context, self.loaded = context, loaded
        info = {"general.architecture": "x", "general.parameter_count": 8e9, "x.context_length": trained}
        documents = listing({"id": "big:latest", "owned_by": "library"}) | {
            "/api/show": {"model_info": info, "capabilities": ["completion", "tools"]} | shown,
            "/api/ps": self._running,
            "/api/generate": self._load,
            "/api/chat": self._try,
        }
        super().__init__({"big": self._answer}, documents)

    def _running(self, _):
        return {"models": [{"name": "big:latest", "context_length": self.context}] if self.loaded else []}

    def _load(self, _):
        self.loaded = True
        return {"done": True}

    def _try(self, body):
        if body["truncate"] is False and sum(map(tokens, body["messages"])) > self.context:
            return replies_json({"error": "the input length exceeds the context length"}, 400)
        return {"done": True}

    def _answer(self, body):
        """Like the real one, it drops old messages, then cuts the last, and says nothing of either."""
        sizes = [tokens(message) for message in body["messages"]]
        while len(sizes) > 1 and sum(sizes) > self.context:
            del sizes[0]
        return says("Yes.", usage={"prompt_tokens": min(sum(sizes), self.context), "completion_tokens": 2})


def tokens(message):
    """One for each word, one more for each digit, and three for each character beyond ASCII."""
    text = message["content"]
    return len(text.split()) + sum(map(str.isdigit, text)) + 3 * sum(not char.isascii() for char in text)


def conversation(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("server", "context", "assumed"),
    [
        (Ollama(32768, loaded=True), 32768, False),
        (Ollama(2048, loaded=True, parameters="num_ctx 9000"), 2048, False),
        (Ollama(32768), 4096, True),
        (Ollama(trained=2048), 2048, True),
        (Ollama(parameters='stop     "<end>"\nnum_ctx     16384'), 16384, True),
        (Ollama(parameters="num_ctx 16384", trained=8192), 8192, True),
        (Ollama(parameters="num_ctx 0"), 4096, True),
    ],
)
async def test_ollamas_context_is_known_when_loaded_and_otherwise_assumed(server, context, assumed):
    assert facts_for(await discover(server.documents, {"big"}), "big") == Facts(
        server="ollama",
        params_b=8,
        context_length=context,
        context_is_assumed=assumed,
        tools=True,
        images=False,
    )


async def test_an_ollama_cloud_model_has_its_trained_context():
    models = await discover(Ollama(remote_host="https://cloud.test").documents)
    assert models == {
        "big:latest": Facts("ollama-cloud", params_b=8, context_length=131_072, tools=True, images=False)
    }


@pytest.mark.parametrize(
    ("capabilities", "chat", "tools"),
    [(["embedding"], False, False), (["completion"], True, False), (None, True, None)],
)
async def test_ollamas_capabilities_decide_chat_and_tools(capabilities, chat, tools):
    facts = (await discover(Ollama(capabilities=capabilities).documents))["big:latest"]
    assert (facts.chat, facts.tools) == (chat, tools)


@pytest.mark.parametrize("change", [{"/api/ps": None}, {"/api/show": None}, listing("big:latest")])
async def test_ollama_is_recognised_when_one_sign_of_it_is_missing(change):
    assert (await discover(Ollama().documents | change))["big:latest"].server == "ollama"


async def test_ollama_is_asked_only_about_the_models_that_are_wanted():
    asked = []
    documents = listing("a:latest", "a:7b", "b:latest", "c:1b") | {
        "/api/ps": {"models": []},
        "/api/show": lambda body: asked.append(body["model"]),
    }
    await discover(documents, {"a", "c:1b"})
    assert asked == ["a:latest", "c:1b"]


@pytest.mark.looptime
@pytest.mark.parametrize("loaded", [True, False])
@pytest.mark.parametrize(
    "messages",
    [
        conversation("word " * 7000),
        conversation("1234567 " * 1000),
        conversation("word " * 4000, "Go on.", "word " * 4000),
        conversation("항구" * 600, "Go on.", "항구" * 600),
    ],
    ids=["one message", "digits", "several messages", "more tokens than any estimate"],
)
async def test_ollama_is_not_asked_what_it_would_trim(start, messages, loaded):
    ollama = Ollama(6000, loaded=loaded)
    answer = await (await start(ollama)).ask(messages=messages)
    assert (answer.status, answer.error["code"], ollama.asked) == (400, "context_length_exceeded", [])
    assert "maximum context length is 6000 tokens" in answer.error["message"]


@pytest.mark.looptime
async def test_a_prompt_over_the_assumed_context_is_served_if_the_real_one_holds_it(start):
    gateway = await start(Ollama(32768))
    answer = await gateway.ask(messages=conversation("word " * 7000), max_tokens=100_000)
    assert (answer.status, answer.text) == (200, "Yes.")
    assert (await gateway.get("/v1/models")).json["data"][0]["context_length"] == 32768


@pytest.mark.looptime
@pytest.mark.parametrize(
    "text", ["internationalisation " * 3000, ("=" * 15 + "\n") * 3000], ids=["long words", "a rule"]
)
async def test_a_prompt_of_few_tokens_for_its_length_is_no_overflow(start, text):
    answer = await (await start(Ollama(loaded=True))).ask(messages=conversation(text))
    assert (answer.status, answer.text) == (200, "Yes.")


@pytest.mark.looptime
async def test_an_ollama_that_trims_the_trial_too_is_caught_by_its_count(start):
    ollama = Ollama(loaded=True)
    ollama.documents["/api/chat"] = {"done": True}
    answer = await (await start(ollama)).ask(messages=conversation("1234567 " * 1000))
    assert (answer.status, answer.error["code"]) == (400, "context_length_exceeded")


@pytest.mark.looptime
async def test_ollamas_context_is_remembered_after_it_unloads_the_model(start):
    ollama = Ollama(32768, loaded=True)
    gateway = await start(ollama)
    ollama.loaded = False
    await asyncio.sleep(60)
    worker = gateway.gateway.pool.workers["big"]
    assert (worker.context_length, worker.facts.context_is_assumed) == (32768, True)


@pytest.mark.parametrize(
    ("document", "names"),
    [
        ({"data": None}, []),
        ([{"id": "bare"}], ["bare"]),
        ({"data": [None, 3, "x", {}, {"id": 7}, {"id": ""}, {"id": " "}, {"id": "real"}]}, ["real"]),
    ],
)
async def test_entries_without_a_name_are_passed_over(document, names):
    assert list(await discover({"/v1/models": document})) == names


@pytest.mark.parametrize("document", [{"data": {"id": "one"}}, {"error": "busy"}, "a string"])
async def test_a_listing_that_is_no_list_is_malformed(document):
    with pytest.raises(UpstreamError) as raised:
        await discover({"/v1/models": document})
    assert raised.value.failure.fault is Fault.MALFORMED


@pytest.mark.parametrize("junk", [0, -1, True, "4096", [4096], 1e300, 10**40])
async def test_a_number_that_is_no_count_is_unknown(junk):
    entry = {"id": "one", "context_length": junk, "meta": {"n_params": junk}}
    assert await discover(listing(entry)) == {"one": Facts()}


KEYS = """owned_by meta n_ctx n_params supported_parameters chat_template_caps supports_tools models name key
context_length model_info general.parameter_count capabilities parameters remote_host params_string config
loaded_instances root parent status value role total_slots digest details modelfile""".split()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["one", "library", "llamacpp", "0B", 0.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=6),
    max_leaves=12,
)
NATIVE_PATHS = ("/props", "/api/ps", "/api/show", "/api/tags", "/api/v1/models")


@given(
    st.dictionaries(st.sampled_from(KEYS), VALUES), st.fixed_dictionaries(dict.fromkeys(NATIVE_PATHS, VALUES))
)
def test_documents_of_any_shape_give_facts_of_the_right_types(entry, native):
    facts = asyncio.run(discover(listing(entry | {"id": "one"}) | native))["one"]
    assert facts.context_length is None or (type(facts.context_length) is int and facts.context_length > 0)
    assert facts.params_b is None or facts.params_b >= 0
    assert facts.tools is None or type(facts.tools) is bool


@pytest.mark.looptime
async def test_an_ollama_model_without_vision_does_not_vote_on_an_image(start):
    messages = conversation([{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}])
    ollama = Ollama(loaded=True)
    answer = await (await start(ollama)).ask(messages=messages)
    assert (answer.error["message"], ollama.asked) == ("No worker of this model can see images.", [])


@pytest.mark.looptime
async def test_an_ollama_that_trims_the_trial_is_not_relayed(start):
    ollama = Ollama(loaded=True)
    ollama.documents["/api/chat"] = {"prompt_eval_count": ollama.context}
    answer = await (await start(ollama)).ask(messages=conversation("1234567 " * 1000), stream=True)
    assert (answer.status, ollama.asked) == (400, [])


@pytest.mark.looptime
async def test_an_ollama_that_has_only_just_come_up_does_not_vote_on_a_trimmed_prompt(start):
    ollama = Ollama(loaded=True)
    ollama.down = True
    gateway = await start(ollama)
    ollama.down = False
    answer = await gateway.ask(messages=conversation("word " * 4000, "Go on.", "word " * 4000))
    assert (answer.status, ollama.asked) == (400, [])


@pytest.mark.looptime
@pytest.mark.parametrize("name", ["BIG:Latest", "library/big", "not-listed"])
async def test_ollama_is_guarded_however_its_model_is_named(start, name):
    ollama = Ollama(loaded=True)
    ollama.scripts = {name: ollama.scripts["big"]}
    answer = await (await start(ollama)).ask(messages=conversation("word " * 4000, "Go on.", "word " * 4000))
    assert (answer.status, ollama.asked) == (400, [])


async def test_ollamas_tags_give_a_size_when_show_fails():
    tags = {"models": [{"name": "big:latest", "details": {"parameter_size": "3.2B"}}]}
    models = await discover(Ollama().documents | {"/api/show": None, "/api/tags": tags})
    assert models["big:latest"].params_b == 3.2


async def test_llama_cpps_router_is_asked_about_each_loaded_model_and_loads_none():
    states = {"org/a:Q4": "loaded", "b": "unloaded"}
    entries = [
        {"id": name, "owned_by": "llamacpp", "status": {"value": state}} for name, state in states.items()
    ]
    props = {
        "chat_template_caps": {"supports_tools": False},
        "default_generation_settings": {"n_ctx": 2048},
        "total_slots": 2,
    }
    queries = []

    def handle(request):
        if request.url.path == "/v1/models":
            return httpx.Response(200, json={"data": entries})
        queries.append(dict(request.url.params))
        return httpx.Response(200, json=props if request.url.params else {"role": "router"})

    endpoint = Endpoint(UpstreamSettings(base_url="upstream.test"))
    assert await list_models(Client(httpx.MockTransport(handle)), endpoint, None) == {
        "org/a:Q4": Facts("llama.cpp", context_length=2048, tools=False, slots=2, weights=ANY),
        "b": Facts("llama.cpp", weights=ANY),
    }
    assert queries == [{}, {"model": "org/a:Q4", "autoload": "false"}]
