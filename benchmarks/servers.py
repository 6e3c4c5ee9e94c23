"""Starts the mock and each gateway as a process on loopback."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from benchmarks.mock import WORKERS

KEY = "sk-" + secrets.token_hex(32)
UNSTREAMED = WORKERS[3]
_PRICE = "price = { input = 3.0, output = 15.0 }\n"
LITELLM = "litellm[proxy]==1.108.22"
# With its own version of the Node adapter, every stream is a 500.
PORTKEY = {"dependencies": {"@portkey-ai/gateway": "1.15.2"}, "overrides": {"@hono/node-server": "1.13.8"}}


def cpu_s(pid: int) -> float:
    if sys.platform == "linux":
        # The process's own clock, by the id that `clock_getcpuclockid` gives. psutil's steps are 10 ms.
        return time.clock_gettime(~pid << 3 | 2)
    return sum(psutil.Process(pid).cpu_times()[:2])


@dataclass
class Server:
    name: str
    url: str
    process: psutil.Process
    start_s: float
    headers: dict[str, str] = field(default_factory=dict)

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_s(self) -> float:
        return sum(cpu_s(each.pid) for each in self._family())

    def memory_mb(self) -> float:
        return sum(each.memory_info().rss for each in self._family()) / 1e6


@contextlib.contextmanager
def _running(
    name: str, command: list, files: dict[str, str] | None = None, **variables: str
) -> Iterator[Server]:
    """PORT in the command stands for a free port. Output and state go to a temporary folder."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        for file, text in (files or {}).items():
            Path(folder, file).write_text(text)
        command = [str(word).replace("PORT", str(port)) for word in command]
        variables["XDG_STATE_HOME"] = folder
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | variables)
        try:
            while not _answers(port):
                if process.poll() is not None or time.perf_counter() > started + 120:
                    raise SystemExit(f"{name} did not start:\n{Path(folder, 'log').read_text()[-2000:]}")
                time.sleep(0.01)
            headers = {"authorization": f"Bearer {KEY}", "content-type": "application/json"}
            yield Server(
                name,
                f"http://127.0.0.1:{port}",
                psutil.Process(process.pid),
                time.perf_counter() - started,
                headers,
            )
        finally:
            process.kill()
            process.wait()


def _answers(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n")
        return connection.recv(4) == b"HTTP"
    return False


def mock() -> contextlib.AbstractContextManager[Server]:
    return _running(
        "mock", [sys.executable, "-m", "benchmarks.mock", "PORT"], PYTHONPATH=str(Path(__file__).parents[1])
    )


def meshgate(
    upstream: str, workers: int = 3, meshes: str = "", descriptors: int | None = None
) -> contextlib.AbstractContextManager[Server]:
    """With logs, metrics, the board, the default journal, prices, and a named key that has a budget.

    `m0` is big, and the rest are small.
    """
    config = '[[keys]]\nname = "bench"\nkey_env = "BENCH_KEY"\nbudget = 1e9\n' + "".join(
        f'[[upstreams]]\nbase_url = "{upstream}"\nmodel = "{name}"\nparams_b = {3 if number else 70}\n'
        + _PRICE
        for number, name in enumerate(WORKERS[:workers])
    )
    limited = ["prlimit", f"--nofile={descriptors}"] if descriptors else []
    command = [*limited, sys.executable, "-m", "app", "serve", "--port", "PORT"]
    return _running("meshgate", command, {"config.toml": config + meshes}, BENCH_KEY=KEY)


def with_unstreamed(upstream: str) -> str:
    """Config for one more worker, outside the mesh, that is asked for whole replies."""
    worker = f'[[upstreams]]\nbase_url = "{upstream}"\nmodel = "{UNSTREAMED}"\nstream = false\n{_PRICE}'
    return f"{worker}[mesh]\nworkers = {WORKERS[:3]}\n"


def litellm(upstream: str, peers: Path) -> contextlib.AbstractContextManager[Server]:
    models = [
        {
            "model_name": name,
            "litellm_params": {"model": f"openai/{name}", "api_base": f"{upstream}/v1", "api_key": "mock"},
        }
        for name in WORKERS[:3]
    ]
    config = {
        "model_list": models,
        "router_settings": {"num_retries": 0},
        "general_settings": {"master_key": KEY},
    }
    return _running(
        "LiteLLM",
        [
            peers / "litellm/bin/litellm",
            "--config",
            "config.yaml",
            "--host",
            "127.0.0.1",
            "--port",
            "PORT",
            "--num_workers",
            "1",
        ],
        {"config.yaml": json.dumps(config)},
        LITELLM_LOCAL_MODEL_COST_MAP="True",
        LITELLM_TELEMETRY_DISABLED="true",
        LITELLM_MODE="PRODUCTION",
        LITELLM_LOG="ERROR",
    )


@contextlib.contextmanager
def portkey(upstream: str, peers: Path) -> Iterator[Server]:
    script = peers / "portkey/node_modules/@portkey-ai/gateway/build/start-server.js"
    with _running("Portkey", ["node", script, "--port=PORT", "--headless"], NODE_ENV="production") as server:
        server.headers |= {"x-portkey-provider": "openai", "x-portkey-custom-host": f"{upstream}/v1"}
        yield server


def install_peers(peers: Path) -> None:
    if not (peers / "litellm/bin/litellm").exists():
        subprocess.run([sys.executable, "-m", "venv", peers / "litellm"], check=True)
        subprocess.run([peers / "litellm/bin/pip", "install", "--quiet", LITELLM], check=True)
    if not (peers / "portkey/node_modules").exists():
        (peers / "portkey").mkdir(exist_ok=True)
        (peers / "portkey/package.json").write_text(json.dumps(PORTKEY))
        subprocess.run(
            ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"],
            cwd=peers / "portkey",
            check=True,
        )
