import pytest


@pytest.fixture
def run(pytester):
    """Run pytest in a new process, in an empty folder, with only the plugins that matter."""
    quiet = "-p", "no:hypothesispytest", "-p", "no:benchmark"
    return lambda *arguments: pytester.runpytest_subprocess(*quiet, *arguments)
