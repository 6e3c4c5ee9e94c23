"""A worker's price: the one configured, else what its server reports, else a published one."""

from collections.abc import Callable
from functools import cached_property, partial

from app.chat.reply import Usage
from app.config.upstream import Price, Upstream
from app.cost.hosts import is_private
from app.decision.dollars import DECIMALS

Formula = Callable[[int, int, int], float]
"""Dollars for so many prompt tokens, of which so many were cached, and so many completion tokens."""

_MILLION = 1e6


class Tariff:
    def __init__(self, settings: Upstream, model: str) -> None:
        self._configured = settings.price is not None
        self._formula: Formula | None
        if settings.price is not None:
            self._formula = partial(_at_price, settings.price)
        elif is_private(settings.base_url):
            self._formula = _free
        else:
            self._formula = _published(settings.base_url, model)

    @property
    def known(self) -> bool:
        """Whether every call has a cost, even one that is cancelled before its server reports any."""
        return self._formula is not None

    @cached_property
    def rate(self) -> float | None:
        """Dollars for a million tokens, to rank workers by. Three in to one out is the usual blend."""
        return None if self._formula is None else self._formula(750, 0, 250) * 1000

    def cost(self, usage: Usage) -> float | None:
        if usage.cost is not None and not self._configured:
            return max(usage.cost, 0.0)
        if self._formula is _free:
            return 0.0
        if self._formula is None:
            return None
        prompt, completion = max(usage.prompt_tokens, 0), max(usage.completion_tokens, 0)
        # Gemini counts reasoning in the total alone, and bills it as output.
        completion = max(completion, usage.total_tokens - prompt)
        cached = (usage.prompt_tokens_details or {}).get("cached_tokens")
        cached = min(max(int(cached), 0), prompt) if isinstance(cached, int | float) else 0
        return round(self._formula(prompt, cached, completion), DECIMALS)


def _free(prompt: int, cached: int, completion: int) -> float:
    return 0.0


def _at_price(price: Price, prompt: int, cached: int, completion: int) -> float:
    cached_input = price.input if price.cached_input is None else price.cached_input
    return ((prompt - cached) * price.input + cached * cached_input + completion * price.output) / _MILLION


def _published(base_url: str, model: str) -> Formula | None:
    """From the list that comes with `genai-prices`, which is never updated over the network.

    The provider is told by its URL alone: a reseller's price is not the maker's.
    """
    import genai_prices  # 0.14 s and 14 MB with its list, which a pool of local workers is spared

    def formula(prompt: int, cached: int, completion: int) -> float:
        usage = genai_prices.Usage(input_tokens=prompt, cache_read_tokens=cached, output_tokens=completion)
        return float(genai_prices.calc_price(usage, model, provider_api_url=base_url).total_price)

    try:
        formula(1, 0, 1)
    except LookupError:
        return None
    return formula
