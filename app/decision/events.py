"""All that can happen to a turn, besides the core's own actions."""

from msgspec import Struct

from app.decision.attempt import Attempt, Outcome, Spending
from app.decision.steps import Action


class Queued(Struct, frozen=True):
    """The request waits for one of the worker's slots, until the attempt is next heard from."""

    attempt: Attempt


class Heard(Struct, frozen=True):
    """Bytes came that hold no token, such as a keep-alive or an empty delta."""

    attempt: Attempt


class Wrote(Struct, frozen=True):
    """A token came: of reasoning, text or a tool call."""

    attempt: Attempt
    has_text_to_show: bool = False


class Ended(Struct, frozen=True):
    attempt: Attempt
    outcome: Outcome


class Spent(Struct, frozen=True):
    attempt: Attempt
    spending: Spending


class Reviewed(Struct, frozen=True):
    """A person's verdict."""

    worker: str | None
    """Whose answer ships. None rejects them all."""
    reviewer: str = ""
    note: str = ""


class Shutdown(Struct, frozen=True):
    """The gateway is stopping, and the turn must end by this time."""

    by: float


class CallerLeft(Struct, frozen=True):
    pass


class Closed(Struct, frozen=True):
    """The turn has its ending, and whatever still runs is left behind."""


Event = Action | Queued | Heard | Wrote | Ended | Spent | Reviewed | Shutdown | CallerLeft | Closed
