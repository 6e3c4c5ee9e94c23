"""The tables of turns, as the newest format has them."""

from typing import Any

import peewee

from app.journal.rows import Figures

HOUR_S = 3600
FIGURES = Figures.__struct_fields__
TURN_COLUMNS = ("id", "created", "model", "owner", "dissent", *FIGURES, "account", "text")
TURNS: Any = peewee.Table("meshgate_turns", (*TURN_COLUMNS, "feedback"))
HOURS: Any = peewee.Table("meshgate_hours", ("hour", "model", "owner", "turns", *FIGURES))
"""Turns summed by the hour, so that a report need not read each one."""
