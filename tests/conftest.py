import importlib
import os
import pkgutil
import signal
from contextlib import suppress

import cirus
import pytest
from cirus import _core
from hypothesis import HealthCheck, settings
from tables import FRAMES

# A shell's background jobs ignore Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Hypothesis also draws constants from the modules loaded so far. With all loaded, the order of tests does not matter.
for module in pkgutil.walk_packages(cirus.__path__, "cirus."):
    if module.name != "cirus.__main__":
        with suppress(ImportError):  # The emulated run has no Dask.
            importlib.import_module(module.name)

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=600, derandomize=False)
settings.register_profile("emulated", settings.get_profile("quick"), max_examples=10)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(params=FRAMES)
def convert(request):
    """Turns a pandas table into each kind of table in turn."""
    return FRAMES[request.param]


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(_core.instruction_sets()[0])


@pytest.fixture(scope="module")
def client():
    """A real cluster of two processes, on loopback."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client
