"""The journal's tables, as the steps that build them.

A step that has been released never changes. To change the format, add a step: a journal of any earlier
version is then brought up to date when it is opened. The SQL suits both SQLite and PostgreSQL.
"""

import secrets
from typing import Any

import peewee

from app.config.values import ConfigError
from app.journal.database import alone, place_of

# What a turn adds to `meshgate report`. `rows.Figures` says what each means.
_FIGURES_1 = """
    failed INTEGER NOT NULL, needs_review INTEGER NOT NULL, degraded INTEGER NOT NULL,
    compared INTEGER NOT NULL, differed INTEGER NOT NULL, survived INTEGER NOT NULL,
    reviews INTEGER NOT NULL, approved INTEGER NOT NULL, rejected INTEGER NOT NULL,
    unpriced INTEGER NOT NULL, strong_unpriced INTEGER NOT NULL,
    cost DOUBLE PRECISION NOT NULL, strong_cost DOUBLE PRECISION NOT NULL
"""

STEPS: list[list[str]] = [
    [
        # `text` is last, since SQLite reads through a row up to the column that it needs.
        f"""CREATE TABLE meshgate_turns (
            id TEXT PRIMARY KEY, created DOUBLE PRECISION NOT NULL, model TEXT NOT NULL, owner TEXT NOT NULL,
            dissent DOUBLE PRECISION, {_FIGURES_1}, account TEXT NOT NULL, feedback TEXT, text TEXT)""",
        # Each index holds every column that a page is filtered by, so a row that is passed over is not read.
        """CREATE INDEX meshgate_turns_by_time
            ON meshgate_turns (created, needs_review, degraded, dissent, model)""",
        """CREATE INDEX meshgate_turns_by_owner
            ON meshgate_turns (owner, created, needs_review, degraded, dissent, model)""",
        f"""CREATE TABLE meshgate_hours (
            hour BIGINT NOT NULL, model TEXT NOT NULL, owner TEXT NOT NULL, turns INTEGER NOT NULL,
            {_FIGURES_1}, PRIMARY KEY (hour, model, owner))""",
        """CREATE TABLE meshgate_spending (
            period TEXT NOT NULL, name TEXT NOT NULL, process TEXT NOT NULL,
            dollars DOUBLE PRECISION NOT NULL, PRIMARY KEY (period, name, process))""",
        """CREATE TABLE meshgate_labels (
            mesh TEXT NOT NULL, id TEXT NOT NULL, place BIGINT NOT NULL, label TEXT NOT NULL,
            PRIMARY KEY (mesh, id))""",
        "CREATE INDEX meshgate_labels_by_place ON meshgate_labels (mesh, place)",
        "CREATE TABLE meshgate_label_versions (mesh TEXT PRIMARY KEY, version BIGINT NOT NULL)",
        "CREATE TABLE meshgate_retention (keep_days DOUBLE PRECISION NOT NULL)",
        "INSERT INTO meshgate_retention VALUES (0)",
    ],
]

_SCHEMA: Any = peewee.Table("meshgate_schema", ("version", "salt"))


def migrate(database: peewee.Database) -> str:
    """Bring the tables up to date, wholly or not at all. Returns the salt that is this journal's own."""
    version, salt = _read_version(database)
    if version < len(STEPS):
        with alone(database):
            version, salt = _read_version(database)  # another process may have been first
            if not salt:
                salt = secrets.token_hex(16)
                database.execute_sql("CREATE TABLE meshgate_schema (version INTEGER, salt TEXT)")
                _SCHEMA.insert(version=0, salt=salt).execute(database)
            for step in STEPS[version:]:
                for statement in step:
                    database.execute_sql(statement)
            _SCHEMA.update(version=len(STEPS)).execute(database)
    return salt


def _read_version(database: peewee.Database) -> tuple[int, str]:
    if not database.table_exists("meshgate_schema"):
        return 0, ""
    version, salt = _SCHEMA.select().tuples().get(database)
    if version > len(STEPS):
        raise ConfigError(
            f"the journal in {place_of(database)} was written by a newer meshgate: its format is version "
            f"{version}, and this release reads up to {len(STEPS)}. "
            "Upgrade meshgate, or set another journal.url"
        )
    return version, salt
