"""Where a price comes from. No test here opens a connection."""

import subprocess
import sys

import genai_prices
import pytest

from app.chat.reply import Usage
from app.config.upstream import Upstream
from app.cost.tariff import Tariff
from app.decision.dollars import total

PRICE = {"input": 3.0, "output": 15.0, "cached_input": 0.3}
HOSTED = "https://models.example/v1"


def cost(url, usage, price=None, model="gpt-4o"):
    return Tariff(Upstream(base_url=url, price=price), model).cost(usage)


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        (Usage(1000, 100, 1100), 0.0045),
        (Usage(1000, 100, 1100, {"cached_tokens": 900}), 0.00207),
        (Usage(1000, 0, 1000, {"cached_tokens": 5000}), 0.0003),
        (Usage(1000, 0, 1000, {"cached_tokens": None}), 0.003),
        (Usage(1000, 100, 1300), 0.0075),  # reasoning that only the total counts
        (Usage(-1000, -1, -1001), 0),
        (Usage(1000, 100, 1100, cost=9.0), 0.0045),
    ],
)
def test_a_configured_price_comes_first(usage, dollars):
    assert cost("http://127.0.0.1:1", usage, PRICE) == dollars


def test_cached_tokens_cost_the_full_price_unless_they_have_their_own():
    assert cost(HOSTED, Usage(1000, 0, 1000, {"cached_tokens": 900}), {"input": 3, "output": 15}) == 0.003


@pytest.mark.parametrize("url", [HOSTED, "https://api.openai.com/v1", "http://127.0.0.1:1"])
def test_then_the_cost_that_the_server_reports(url):
    assert cost(url, Usage(1000, 100, 1100, cost=0.25)) == 0.25


def test_then_the_published_price_of_that_provider_and_no_other():
    listed = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=1000, output_tokens=100), "gpt-4o", provider_id="openai"
    )
    usage = Usage(1000, 100, 1100)
    assert cost("https://api.openai.com/v1", usage) == float(listed.total_price) > 0
    assert cost("https://api.openai.com/v1", usage, model="unheard-of") is None
    assert cost(HOSTED, usage) is None


@pytest.mark.parametrize(
    "host",
    """localhost 127.0.0.1 [::1] 0.0.0.0 10.1.2.3 172.20.0.2 192.168.1.9 100.101.1.1 [fd00::1] ollama
    host.docker.internal vllm.models.svc vllm.models.svc.cluster.local Studio.local.""".split(),
)
def test_the_users_own_servers_are_free(host):
    assert cost(f"http://{host}:8000", Usage(1000, 100, 1100)) == 0


@pytest.mark.parametrize("host", ["203.0.113.5", "172.32.0.1", "[2001:db8::1]", "localhost.example"])
def test_other_servers_are_not(host):
    assert cost(f"http://{host}:8000", Usage(1000, 100, 1100)) is None


def test_a_total_is_unknown_if_any_part_is():
    assert [total([0.1, 0.2]), total([]), total([0.1, None])] == [0.3, 0, None]


def test_the_published_list_is_not_loaded_for_local_or_priced_workers():
    script = f"""
import sys
from app.config.upstream import Upstream
from app.cost.tariff import Tariff
Tariff(Upstream(base_url="localhost:1"), "m"), Tariff(Upstream(base_url={HOSTED!r}, price={PRICE}), "m")
assert "genai_prices" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
