"""`rillfit demo`: a throwaway server, fed by invented streams."""

import logging
import time
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from rillfit.cli.serve import announce, serve
from rillfit.cli.synthetic import STREAMS
from rillfit.config import Config
from rillfit_client import Client, RillfitError

log = logging.getLogger(__name__)

HISTORY = 3000
TICK_SECONDS = 0.25
SAMPLES_A_TICK = 5


def run_demo(config: Config) -> None:
    key = config.api_key.get_secret_value() if config.api_key else None
    with TemporaryDirectory(prefix="rillfit-demo-") as folder:
        apart = config.model_copy(update={"data_dir": Path(folder), "redis_url": None})
        serve(apart, when_ready=partial(_stream_forever, key))


def _stream_forever(key: str | None, url: str) -> None:
    streams = {name: stream.samples(Random(0)) for name, stream in STREAMS.items()}
    with Client(url, key) as client:
        for name, samples in streams.items():
            history = islice(samples, HISTORY)
            client.model(name).observe_many(history, settings=STREAMS[name].settings)
            log.info("Model %s: %s", name, STREAMS[name].story)
        announce(url)
        log.info("Press Ctrl-C to stop. The demo's models are then discarded.")
        while True:
            time.sleep(TICK_SECONDS)
            for name, samples in list(streams.items()):
                batch = list(islice(samples, SAMPLES_A_TICK))
                try:
                    client.model(name).observe_many(batch)
                except RillfitError as error:
                    log.warning("The stream of %s stopped: %s", name, error)
                    del streams[name]
