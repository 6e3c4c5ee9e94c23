"""TLS, proxies, URLs and headers. The recipes of docs/upstreams.md are read from that page."""

import asyncio
import contextlib
import re
import ssl
from pathlib import Path

import httpx
import pytest
import trustme
from yarl import URL

from app.chat.reply import Fault
from app.config.load import load_settings
from app.config.upstream import Upstream as Settings
from app.config.values import ConfigError
from app.upstream.errors import UpstreamError
from app.upstream.proxies import proxy_for
from tests.support.gateway import CHAT, QUESTION, in_process, on_socket
from tests.support.scripts import replies_json, says
from tests.support.upstream import Upstream

PAGE = (Path(__file__).parents[2] / "docs/upstreams.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _no_proxy_from_outside(monkeypatch):
    for name in ("https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def tls(tmp_path):
    """A server's context, under a private CA whose certificate is `ca.pem`."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return context


def recipe(heading, folder, base_url=None):
    text = re.search(rf"## {heading}\n.*?```toml\n(.*?)```", PAGE, re.DOTALL)[1]
    (folder / "config.toml").write_text(re.sub(r"https://[^\"]+", base_url, text) if base_url else text)
    return load_settings(folder / "config.toml")


@pytest.mark.looptime
async def test_the_azure_recipe(tmp_path, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "hush")
    azure = Upstream({"my-gpt": says("4"), "my-mini": says("4")})
    async with in_process(azure, recipe("Azure OpenAI", tmp_path)) as gateway:
        assert (await gateway.ask(max_tokens=9, mesh={"wait_for_all": True})).mesh["agent_count"] == 2
    assert [asked.target for asked in azure.asked] == [
        "/openai/v1/chat/completions",
        "/openai/deployments/my-mini/chat/completions?api-version=2024-10-21",
    ]
    for asked in azure.asked:
        assert (asked.headers["api-key"], asked.headers.get("authorization")) == ("hush", None)
        assert (asked.body["max_completion_tokens"], asked.body.get("max_tokens")) == (9, None)


async def test_the_private_ca_recipe(tmp_path, tls, monkeypatch):
    monkeypatch.setenv("LLM_KEY", "hush")
    async with (
        Upstream({"m": says("4")}).listening(tls=tls) as server,
        on_socket(recipe("A server behind a private CA", tmp_path, server.url)) as (url, _),
        httpx.AsyncClient() as client,
    ):
        answer = await client.post(url + CHAT, json={"model": "mesh", "messages": QUESTION})
    assert answer.json()["mesh"]["winner"] == "m"
    assert {"x-team": "support", "authorization": "Bearer hush"}.items() <= server.asked[0].headers.items()


async def test_a_failure_of_tls_says_what_to_do(worker_on_socket, tls, tmp_path):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    untrusted = await worker_on_socket(says("4"), tls)
    failure = await untrusted.ask()
    assert failure.fault is Fault.UNREACHABLE
    assert re.fullmatch(
        r"its certificate is not trusted \(.+\); for a private CA, set ca_file", failure.reason
    )
    with pytest.raises(UpstreamError) as fetching:
        await untrusted.client.fetch(untrusted.worker.endpoint, untrusted.worker.endpoint.api("/models"))
    assert fetching.value.failure == failure
    wrong = await worker_on_socket(says("4"), tls, ca_file=str(tmp_path / "other.pem"))
    assert (await wrong.ask()).reason.endswith("check ca_file")


async def test_https_to_a_plain_server_says_so(worker_on_socket):
    def answer(_, writer):
        writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        writers.append(writer)

    writers = []
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as plain:
        url = f"https://127.0.0.1:{plain.sockets[0].getsockname()[1]}"
        assert "start with http://" in (await (await worker_on_socket(None, base_url=url)).ask()).reason
        writers[0].close()


async def test_a_redirect_is_named_and_not_followed(worker_on_socket):
    moved = await worker_on_socket(replies_json({}, 308, location="/new/chat/completions?token=hush"))
    assert "redirects (308) to /new/chat/completions, " in (await moved.ask()).reason
    assert len(moved.sent) == 1


async def test_headers_reach_the_server_and_their_secrets_no_error(worker_on_socket, monkeypatch):
    monkeypatch.setenv("TOKEN", "Token hush\n")
    refusal = replies_json({"error": "hush may not do that"}, 400)
    guarded = await worker_on_socket(
        refusal, headers={"User-Agent": "mine"}, headers_env={"Authorization": "TOKEN"}
    )
    assert "hush" not in repr(await guarded.ask({"trace_headers": [(b"traceparent", b"00-1")]}))
    wanted = {"user-agent": "mine", "authorization": "Token hush", "traceparent": "00-1"}
    assert wanted.items() <= guarded.upstream.asked[0].headers.items()


@pytest.mark.parametrize(
    ("typed", "root"),
    [
        ("localhost:8000", "http://localhost:8000/v1"),
        ("https://x.openai.azure.com/", "https://x.openai.azure.com/openai/v1"),
        ("https://x.test/openai/deployments/gpt", "https://x.test/openai/deployments/gpt"),
        ("https://x.test/models?api-version=1", "https://x.test/models?api-version=1"),
        ("https://x.test/a/chat/completions?b=1", "https://x.test/a?b=1"),
    ],
)
def test_a_base_url_as_people_paste_it(typed, root):
    assert Settings(base_url=typed).base_url == root


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ({"drop": ["messages"]}, "every request needs"),
        ({"drop": ["stream"]}, "stream = false"),
        ({"headers": {"x-team:": "a"}}, "a header's name"),
        ({"headers": {"x-team": "a\r\nb: c"}}, "on one line"),
        ({"headers": {"Content-Length": "1"}}, "the gateway's to set"),
        ({"headers_env": {"api-key": "NOT_SET_ANYWHERE"}}, "NOT_SET_ANYWHERE is not set"),
        ({"ca_file": "no-such.pem"}, "cannot read no-such.pem"),
        ({"ca_file": __file__}, "no certificate"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(setting, complaint):
    with pytest.raises(ValueError, match=complaint):
        Settings(base_url="https://x.test", **setting)


@pytest.mark.parametrize(
    ("no_proxy", "server", "direct"),
    [
        ("llm.test:8443", "https://llm.test:8443", True),
        ("llm.test:8443", "https://llm.test", False),
        ("other, llm.test:443", "https://llm.test", True),
        (".test", "https://llm.test:8443", True),
        ("*.test", "https://llm.test", True),
        ("192.0.2.0/24", "https://192.0.2.7:8443", True),
        ("192.0.2.0/24", "https://198.51.100.7", False),
        ("::1", "https://[::1]:8443", True),
        ("", "http://llm.test", True),
    ],
)
def test_no_proxy_as_people_write_it(monkeypatch, no_proxy, server, direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(URL(server)) == (None if direct else URL("http://proxy.test:3128"))


@pytest.mark.parametrize("value", ["ftp://me:hush@proxy.test", "http://me:hush@proxy.test:port", "socks://"])
def test_a_proxy_that_cannot_be_used_is_a_clear_error(monkeypatch, value):
    monkeypatch.setenv("HTTPS_PROXY", value)
    with pytest.raises(ConfigError, match="HTTPS_PROXY must be") as error:
        proxy_for(URL("https://llm.test"))
    assert "hush" not in str(error.value)


async def connect_handshake(reader, writer):
    head = await reader.readuntil(b"\r\n\r\n")
    assert b"Basic bWU6aHVzaA==" in head
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")


async def socks_handshake(reader, writer):
    await reader.readexactly((await reader.readexactly(2))[1])
    writer.write(b"\5\2")
    assert await reader.readexactly(9) == b"\1\2me\4hush"
    writer.write(b"\1\0")
    await reader.readexactly(10)
    writer.write(b"\5\0\0\1" + bytes(6))


async def pipe(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)


@pytest.mark.parametrize(("scheme", "handshake"), [("http", connect_handshake), ("socks", socks_handshake)])
async def test_calls_and_discovery_go_through_a_proxy(
    worker_on_socket, tls, tmp_path, monkeypatch, scheme, handshake
):
    async def tunnel(reader, writer):
        await handshake(reader, writer)
        tunnels.append(writer)
        theirs = await asyncio.open_connection("127.0.0.1", endpoint.base.port)
        await asyncio.gather(pipe(reader, theirs[1]), pipe(theirs[0], writer))

    tunnels = []
    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://me:hush@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        hosted = await worker_on_socket(says("4"), tls, ca_file=str(tmp_path / "ca.pem"))
        endpoint = hosted.worker.endpoint
        assert (await hosted.ask()).text == "4"
        assert await hosted.client.fetch(endpoint, endpoint.api("/models")) == {"data": [{"id": "m"}]}
        await hosted.client.close()
    assert len(tunnels) == 2 and "proxy-authorization" not in hosted.upstream.asked[0].headers
    assert "HTTPS_PROXY" in (await hosted.ask()).reason
