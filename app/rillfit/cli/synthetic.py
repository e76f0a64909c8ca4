"""The demo's invented, endless streams."""

from collections.abc import Callable, Iterator
from itertools import count
from random import Random
from typing import NamedTuple

Samples = Iterator[dict[str, object]]

WEATHER_MINUTES = {"dry": 0.0, "rain": 4.0, "snow": 9.0}
ROADWORKS_SAMPLES = 1200


class Stream(NamedTuple):
    story: str
    settings: dict[str, object]
    samples: Callable[[Random], Samples]


def _deliveries(random: Random) -> Samples:
    for number in count():
        roadworks = number // ROADWORKS_SAMPLES % 2 == 1
        distance, items = round(random.uniform(0.5, 12), 1), random.randint(1, 8)
        (weather,) = random.choices(list(WEATHER_MINUTES), weights=[7, 2, 1])
        minutes = 8 + (3.4 if roadworks else 2.2) * distance + 0.7 * items
        minutes += WEATHER_MINUTES[weather] + random.gauss(0, 2)
        if random.random() < 0.02:  # The courier forgot to mark it delivered.
            minutes += random.uniform(20, 40)
        features = {"distance_km": distance, "items": items, "weather": weather}
        yield {"x": features, "y": round(minutes, 1)}


def _readings(random: Random) -> Samples:
    while True:
        volts = random.uniform(0, 5)
        stuck = random.random() < 0.2
        celsius = random.gauss(5, 4) if stuck else 10 + 18 * volts + random.gauss(0, 2)
        yield {"x": {"volts": round(volts, 3)}, "y": round(celsius, 2)}


STREAMS = {
    "delivery-time": Stream(
        "roadworks come and go, some times are wrong, and it keeps up by itself",
        {"half_life": "auto", "robust": True},
        _deliveries,
    ),
    "sensor": Stream("a fifth of its readings are faulty: try a RANSAC refit", {}, _readings),
}
