import contextlib
import os
import tempfile

import pytest
from hypothesis import settings

from tests.support.gateway import in_process, on_socket, settings_for
from tests.support.upstream import Upstream

# Property tests are seeded and quick, so a failure in CI is the same failure on a laptop.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")
# No test, and no process that one starts, may write to the user's own journal.
_STATE = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["XDG_STATE_HOME"] = _STATE.name


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("MESHGATE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MESHGATE_JOURNAL__URL", "off")


@pytest.fixture
async def stack():
    async with contextlib.AsyncExitStack() as opened:
        yield opened


@pytest.fixture
def start(stack):
    """Starts a gateway in process over scripted workers. With the `looptime` mark its clock is virtual."""

    async def start(scripts, *, documents=None, **sections):
        upstream = scripts if isinstance(scripts, Upstream) else Upstream(scripts, documents)
        return await stack.enter_async_context(in_process(upstream, settings_for(upstream, **sections)))

    return start


@pytest.fixture
def serve(stack):
    """Starts scripted workers and a gateway on real sockets. Returns its URL and the workers' server."""

    async def serve(scripts, **sections):
        upstream = await stack.enter_async_context(Upstream(scripts).listening())
        url, _ = await stack.enter_async_context(on_socket(settings_for(upstream, **sections)))
        return url, upstream

    return serve
