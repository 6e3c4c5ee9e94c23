"""What the gateway remembers: turns, feedback, labels, and what each key has spent."""

import importlib
import sys

# peewee imports every driver that is installed, and psycopg adds 60 ms and 10 MB to a start-up that may have
# no use for it. So it is hidden for that one import, and `database.py` loads it when it connects.
if "psycopg" not in sys.modules:
    sys.modules["psycopg"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("peewee")
    finally:
        del sys.modules["psycopg"]
