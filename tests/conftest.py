import json
import os
import subprocess
import sys
from itertools import groupby

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # test workers already fill the cores
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--few-cases", action="store_true", help="run the first and last case of each test")


def pytest_collection_modifyitems(config, items):
    """For a second run on other versions of the libraries, whose faults do not depend on the case."""
    if config.getoption("--few-cases"):
        tests = [list(cases) for _, cases in groupby(items, lambda item: item.nodeid.partition("[")[0])]
        items[:] = [case for cases in tests for case in dict.fromkeys([cases[0], cases[-1]])]


@pytest.fixture
def cli(tmp_path):
    """Run `exactattn` in an empty folder, expecting an exit code and never a traceback."""

    def run(*arguments, code=0, **more):
        command = [sys.executable, "-m", "exactattn", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **more)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done

    return run
