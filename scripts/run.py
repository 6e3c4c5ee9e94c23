"""Run the demo or the checks with nothing installed but Python: what they need goes into `.venv`."""

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def python(*arguments: str) -> None:
    if status := subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT):
        sys.exit(status)


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes())
    stamp = VENV / f"installed-{extras}-{wanted.hexdigest()[:12]}"
    if not stamp.exists():
        print(f"Installing meshgate[{extras}] into {VENV}", flush=True)
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        python("pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", f".[{extras}]")
        stamp.touch()


def demo(arguments: list[str]) -> None:
    install("demo")
    command = [str(PYTHON), "-m", "app", "demo", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)  # so that signals reach the demo itself


def test(arguments: list[str]) -> None:
    install("demo,dev,otel,postgres")
    python("ruff", "check")
    python("ruff", "format", "--check")
    python("mypy")
    python("pytest", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is what an older Python would run)
        sys.exit("meshgate needs Python 3.11 or later")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["demo", "test"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the demo or to pytest")
    args = parser.parse_args(sys.argv[1:] or ["--help"])
    {"demo": demo, "test": test}[args.task](args.arguments)
