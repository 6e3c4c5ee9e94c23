"""Runs each model in a process of its own, so that one that crashes takes nothing else with it."""

import asyncio
import contextlib
import sys
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from app.errors import UserError

# By its path and with -P: `-m` would find any other package called `app` in the current folder first.
_COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("llama_server.py")))
_LOG_LINES = 6


@dataclass
class ModelServer:
    name: str
    path: Path
    process: asyncio.subprocess.Process
    log: IO[bytes]

    async def url(self) -> str:
        """Waits until the model has loaded."""
        assert self.process.stdout is not None
        if line := await self.process.stdout.readline():
            return line.decode().strip()
        raise UserError(f"{await self.death()}\nIf {self.path} is damaged, delete it and run the demo again.")

    async def death(self) -> str:
        """Waits for the process to end, and says how it did."""
        status = await self.process.wait()
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        hint = ", which often means too little memory" if status == -9 else ""
        self.log.seek(0)
        last_words = self.log.read().decode(errors="replace").splitlines()[-_LOG_LINES:]
        return "\n  ".join([f"the server of {self.name} {how}{hint}.", *last_words])


@contextlib.asynccontextmanager
async def model_server(name: str, path: Path, threads: int) -> AsyncIterator[ModelServer]:
    pipe = asyncio.subprocess.PIPE
    with tempfile.TemporaryFile() as log:
        process = await asyncio.create_subprocess_exec(
            *_COMMAND, path, name, str(threads), stdin=pipe, stdout=pipe, stderr=log
        )
        try:
            yield ModelServer(name, path, process, log)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
