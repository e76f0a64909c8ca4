"""Rehearsals reach the kernels that models use, and a worker serves others while it waits."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from rillfit.kernel_cache import FOLDER
from tests.support.servers import Service

SURVEY = """
import gc, json, numba, numpy as np
import rillfit.api.app
from rillfit.kernel_cache import only_cached
from rillfit.service.rehearsals import rehearsal_for, rehearse
from tests.support.folding import Local

kernels = [
    kernel for kernel in gc.get_objects()
    if isinstance(kernel, numba.core.dispatcher.Dispatcher) and "rillfit" in kernel.__module__
]
def loaded():
    return {(kernel.__name__, str(types)) for kernel in kernels for types in kernel.signatures}

rows = [
    {"a": a, "c": "pqrst"[i % 5] + "x" * (i % 97 == 0), "t": 1.0 * i, "y": np.exp(a) + noise}
    for i, (a, noise) in enumerate(np.random.default_rng(1).normal(size=(700, 2)).tolist())
]
late = set()
for settings in [
    {}, {"robust": True}, {"learner": "sgd"}, {"half_life": "auto"}, {"window": 90},
    {"transform": "log", "horizon": 3}, {"shape": "auto"}, {"by": "c", "time": "t"},
]:
    local = Local(**settings)
    rehearse(rehearsal_for(local.model.settings))
    before = loaded()
    local.observe(rows)
    local.forecast([{"a": 1.0, "c": "p", "t": 700.0}])
    late |= {name for name, _ in loaded() - before}
rehearse("everything")
unreached = [kernel.__name__ for kernel in kernels if not kernel.signatures]
print(json.dumps({"late": sorted(late), "unreached": unreached}))
"""


def test_rehearsals_reach_every_kernel_before_it_is_needed():
    survey = json.loads(subprocess.check_output([sys.executable, "-c", SURVEY]))
    assert survey == {"late": [], "unreached": []}


def test_only_the_model_that_needs_a_kernel_waits_for_it(redis_server, tmp_path):
    (cache := tmp_path / "kernels").mkdir()
    for file in FOLDER.glob("*.nb?"):
        if not file.name.startswith("_look_back"):
            (cache / file.name).symlink_to(file)
    sample = {"x": {"a": 1}, "y": 2}
    with (
        Service(redis_server.url, environment={"NUMBA_CACHE_DIR": str(tmp_path)}) as service,
        service.client() as client,
        ThreadPoolExecutor() as pool,
    ):

        def needing():
            client.put("/models/needs-a-kernel", json={"horizon": 3}).raise_for_status()
            return client.post("/models/needs-a-kernel/observe", json=sample)

        waiting, served_meanwhile = pool.submit(needing), 0
        while not waiting.done():
            compiling = psutil.Process(service.process.pid).children()
            client.post("/models/needs-none/observe", json=sample).raise_for_status()
            served_meanwhile += any(child.is_running() for child in compiling)
            time.sleep(0.05)
        assert waiting.result().json()["n"] == 1
        for name in "needs-a-kernel", "needs-none":
            client.delete(f"/models/{name}").raise_for_status()
    assert served_meanwhile >= 3
    assert any(cache.glob("_look_back*.nbc"))
