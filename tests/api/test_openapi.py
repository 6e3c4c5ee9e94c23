"""Schemathesis against our own OpenAPI document: no 500, and no hang."""

import asyncio
import sys

from tests.support.scripts import says


async def test_generated_requests_never_fail_the_server(serve, tmp_path):
    url, upstream = await serve(
        {"big": says("4"), "s1": says("5")}, server={"api_keys": ["a"], "admin_keys": ["b"]}
    )
    # Without a real model's name, no generated request would get as far as a turn.
    (tmp_path / "hooks.py").write_text(
        "import schemathesis\n\n"
        "@schemathesis.hook\n"
        "def before_call(context, case, kwargs):\n"
        "    if isinstance(case.body, dict) and isinstance(case.body.get('model'), str):\n"
        "        case.body['model'] = 'big' if len(case.body['model']) % 3 == 1 else 'mesh'\n"
    )
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"),
        *(
            "run",
            f"{url}/openapi.json",
            "--header",
            "authorization: Bearer b",
            "--checks",
            "not_a_server_error",
        ),
        *("--exclude-path", "/v1/mesh/events", "--phases", "fuzzing"),  # that stream never ends
        *("--seed", "1", "--max-examples", "60", "--request-timeout", "20", "--suppress-health-check", "all"),
        cwd=tmp_path,
        env={"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1"},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    print(output.decode())
    assert process.returncode == 0 and len(upstream.asked) > 20
