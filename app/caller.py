"""Who asked for a turn, and by which way the request came."""

from msgspec import Struct


class Caller(Struct, frozen=True):
    id: str
    """Stands for the key, on the board and in the log, and does not reveal it."""
    admin: bool = False
    name: str = ""
    """Empty for a key that has no name."""

    def may_see(self, owner: str) -> bool:
        return self.admin or owner == self.id


ANONYMOUS = Caller("")


class Origin(Struct, frozen=True):
    caller: Caller = ANONYMOUS
    via: str = ""
    """The gateways that the request has come through."""
    traceparent: str = ""
    tracestate: str = ""
