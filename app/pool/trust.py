"""What a turn leaves for a label to teach from. None of it is text that a caller or a model wrote."""

from msgspec import Struct


class Ballot(Struct, frozen=True, omit_defaults=True):
    """Which workers backed which answer in one turn, and which answer shipped."""

    groups: tuple[tuple[str, ...], ...] = ()
    """The workers behind each distinct answer. A name is repeated for each further sample."""
    shipped: int | None = None
    """An index into `groups`."""
    unsure: tuple[str, ...] = ()
    """Voters that may or may not give the shipped answer."""
    weak: tuple[str, ...] = ()
    """Voters whose reply was cut off, or gave no answer."""
    models: dict[str, str] = {}
    """The model behind each voter, so that a worker's labels lapse when its model changes."""


class Label(Struct, frozen=True):
    """A ballot, and the workers whose replies were right."""

    ballot: Ballot
    right: tuple[str, ...]
