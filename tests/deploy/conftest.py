import json

import aiohttp
import pytest

from tests.deploy.rig import ADMIN, ALICE, BOB, Replica
from tests.support.gateway import as_process, settings_for


@pytest.fixture
async def http(stack):
    return await stack.enter_async_context(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))


@pytest.fixture
def launch(stack, http, tmp_path_factory):
    """Starts `meshgate serve` as a real process. Its mesh "careful" pauses for a verdict on dissent."""

    async def launch(upstream, **server):
        folder = tmp_path_factory.mktemp("replica")
        workers = [each.model_dump(mode="json") for each in settings_for(upstream).upstreams]
        sections = {
            "UPSTREAMS": workers,
            "SERVER": {"api_keys": [ALICE, BOB], "admin_keys": [ADMIN], "result_ttl": 300} | server,
            "MESH": {"strong_patience": 300, "first_answer_grace": 300},
            "MESHES": {"careful": {"safety_critical": True, "review_timeout": 300}},
        }
        variables = {f"MESHGATE_{name}": json.dumps(value) for name, value in sections.items()}
        variables["MESHGATE_JOURNAL__URL"] = f"sqlite:///{folder}/journal.db"
        log = stack.enter_context((folder / "log").open("w"))
        url, process = await stack.enter_async_context(as_process(log=log, cwd=folder, **variables))
        return Replica(http, url, process, folder / "log")

    return launch
