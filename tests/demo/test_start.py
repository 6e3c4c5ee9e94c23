"""What the demo says when it cannot start."""

import os
import socket
import subprocess
import sys

import pytest

from app.cli import main
from app.demo.servers import model_server
from app.errors import UserError


def offline_demo(home, *arguments):
    """Runs the demo with an empty cache and no network."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    return subprocess.run(
        [sys.executable, "-m", "app", "demo", *arguments],
        env=variables | {"HF_HOME": str(home), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_a_missing_extra_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    assert main(["demo"]) == 2
    assert 'xllamacpp. In meshgate\'s source folder, run: pip install ".[demo]"' in capsys.readouterr().err


@pytest.mark.parametrize(("flags", "size"), [([], "4.4 GB"), (["--tiny"], "1.0 GB")])
def test_the_size_comes_first_and_no_network_is_named(demo_extra, tmp_path, flags, size):
    done = offline_demo(tmp_path, "--port", "0", *flags)
    assert done.stdout.startswith(f"Downloading {size} from Hugging Face")
    assert done.stderr.startswith("meshgate: cannot download HuggingFaceTB/SmolLM2-135M-Instruct")
    assert done.returncode == 2


def test_a_busy_port_is_found_before_any_download(demo_extra, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = offline_demo(tmp_path, "--port", str(port))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"meshgate: cannot listen on 127.0.0.1:{port}")


def test_a_cache_that_cannot_be_written_is_named(demo_extra, tmp_path):
    (tmp_path / "a file").touch()
    done = offline_demo(tmp_path / "a file", "--port", "0")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "Set HF_HOME" in done.stderr


async def test_a_model_that_does_not_load_is_named_with_the_servers_last_words(demo_extra, tmp_path):
    (damaged := tmp_path / "damaged.gguf").write_bytes(b"not a model")
    async with model_server("broken", damaged, threads=1) as server:
        with pytest.raises(
            UserError, match=r"(?s)server of broken .*failed to load.*damaged\.gguf is damaged"
        ):
            await server.url()
