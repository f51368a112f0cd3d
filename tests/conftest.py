import importlib
import os

import pytest


@pytest.fixture(scope="session")
def require():
    """Import an optional extra. A missing one skips the test, except in CI, where it fails."""
    return importlib.import_module if os.environ.get("CI") else pytest.importorskip
