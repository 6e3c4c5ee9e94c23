import os
from importlib.util import find_spec

import pytest

from app.cli.demo import EXTRA_MODULES


@pytest.fixture(scope="session")
def demo_extra():
    """Without the extra, a test skips on a laptop and fails in CI."""
    if missing := [module for module in EXTRA_MODULES if not find_spec(module)]:
        reason = f'needs {", ".join(missing)}: pip install ".[demo]"'
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
