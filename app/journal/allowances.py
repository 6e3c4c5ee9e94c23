"""What a named key may do: its models, its turns in flight and its budget."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator

from app.caller import Caller
from app.config.keys import NamedKey
from app.config.settings import Settings
from app.errors import GatewayError
from app.journal.spending import Spending


class Allowances:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        """`settings` gives the config in force. What is in flight and what was spent outlast a reload."""
        self.spending = Spending()
        self._settings = settings
        self._in_flight: Counter[str] = Counter()
        self._keys_for: Settings | None = None
        self._keys: dict[str, NamedKey] = {}

    def may_use(self, caller: Caller, model: str) -> bool:
        if not caller.name:
            return True
        key = self._key_of(caller)  # a reload may have removed it since the request began
        return key is not None and (key.models is None or model in key.models)

    @contextlib.contextmanager
    def admit(self, caller: Caller, *, priced: bool = True) -> Iterator[None]:
        """Holds one of the key's turns. Raises `GatewayError` if it has none left, or no money.

        `priced` is whether the turn's cost will be known. A worker found after start-up may have no price.
        """
        if key := self._key_of(caller):
            self._check(key, priced)
        self._in_flight[caller.name] += 1
        try:
            yield
        finally:
            self._in_flight[caller.name] -= 1

    def charge(self, caller: Caller, dollars: float | None) -> None:
        """Also for a key with no budget, since it may be given one later in the month."""
        if caller.name and dollars:
            self.spending.charge(caller.name, dollars)

    def _key_of(self, caller: Caller) -> NamedKey | None:
        if (settings := self._settings()) is not self._keys_for:
            self._keys, self._keys_for = {key.name: key for key in settings.keys}, settings
        return self._keys.get(caller.name)

    def _check(self, key: NamedKey, priced: bool) -> None:
        if key.budget is not None and not priced:
            message = "This key has a budget, and the model's price is unknown. Its upstream needs a `price`."
            raise GatewayError(403, "price_unknown", message)
        # Rounded, so that ten charges of 0.1 do use up a budget of 1.
        if (
            key.budget is not None
            and round(self.spending.spent(key.name, key.budget_period), 9) >= key.budget
        ):
            message = f"This key has spent its budget of ${key.budget:g} for this {key.budget_period} (UTC)."
            raise GatewayError(429, "budget_exceeded", message, headers={"x-should-retry": "false"})
        if key.max_turns is not None and self._in_flight[key.name] >= key.max_turns:
            message = f"This key's limit of {key.max_turns} turns in flight (max_turns) is reached."
            raise GatewayError(429, "rate_limited", message, retry_after_s=1)
