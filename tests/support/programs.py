"""Outside programs that some tests need."""

import os
import shutil

import pytest


def require(*names):
    """The path of the first of these programs. Without one, a test skips on a laptop and fails in CI."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    reason = f"needs {' or '.join(names)} on PATH"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
