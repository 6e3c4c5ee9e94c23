"""Keys, a real PostgreSQL, and ways to ask a gateway about its journal."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import psycopg

from tests.deploy.rig import free_port
from tests.support.programs import require
from tests.support.scripts import says

KEYS = {"ann": "secret-of-ann", "bob": "secret-of-bob", "boss": "secret-of-boss"}
ANN, BOB, BOSS = KEYS.values()
TURNS = "/v1/mesh/turns"
SPLIT = {"big": says("Canberra", 0.01), "s1": says("Sydney"), "s2": says("Canberra")}
# A scripted reply has 10 tokens in and 5 out, so that each call costs one cent.
CENT = {"price": {"input": 500, "output": 1000}}


def named(**limits):
    """`[[keys]]` for ann, bob and the admin boss, with the limits given by name."""
    return [
        {"name": name, "key_env": f"KEY_{name.upper()}", "admin": name == "boss"} | limits.get(name, {})
        for name in KEYS
    ]


async def listed(gateway, query="", key=None):
    answer = await gateway.get(f"{TURNS}?{query}", key)
    assert answer.status == 200, answer.body
    return [turn["id"] for turn in answer.json["data"]]


async def feedback(gateway, turn_id, key=None, **body):
    return await gateway.request("POST", f"{TURNS}/{turn_id}/feedback", body, key)


class Postgres:
    """A cluster of its own on loopback, which can be killed and started again."""

    def __init__(self):
        initdb = require(*map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), "initdb")
        self._programs, self._port, self._databases = Path(initdb).resolve().parent, free_port(), 0
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    @contextlib.contextmanager
    def running(self):
        with tempfile.TemporaryDirectory() as self._folder:
            if self._user:
                shutil.chown(self._folder, self._user)
            options = ("--no-sync", "--auth=trust", "--username=meshgate", "--encoding=UTF8", "--locale=C")
            assert self._run("initdb", *options).wait() == 0
            self.start()
            try:
                yield self
            finally:
                self._process.send_signal(signal.SIGQUIT)  # at once, but it frees its System V segment
                self._process.wait()

    def _run(self, program, *options):
        command = [self._programs / program, "-D", self._folder, *options]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, user=self._user, cwd=self._folder, **quiet)

    def url(self, database):
        return f"postgresql://meshgate:pass-word@127.0.0.1:{self._port}/{database}"

    def start(self):
        where = ("-h", "127.0.0.1", "-p", str(self._port), "-k", self._folder)
        # Shared memory in its folder, so that a kill leaves none in /dev/shm.
        memory = ("-c", "dynamic_shared_memory_type=mmap", "-c", "fsync=off")
        self._process = self._run("postgres", *where, *memory)
        while True:
            assert self._process.poll() is None
            with contextlib.suppress(psycopg.OperationalError):
                return psycopg.connect(self.url("postgres")).close()
            time.sleep(0.05)

    def processes(self):
        first = psutil.Process(self._process.pid)
        first.suspend()  # or it would start others in place of those that die
        return [first, *first.children()]

    def kill(self):
        processes = self.processes()
        for process in reversed(processes):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
        while any(map(_lives, processes)):
            time.sleep(0.02)

    def new_database(self):
        """A schema, which is made and removed far quicker than a database."""
        self._databases += 1
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA journal{self._databases}")
        return self.url(f"postgres?options=-csearch_path%3Djournal{self._databases}")


def _lives(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
