"""Run the benchmarks that are named, or all, and print their tables as Markdown."""

import argparse
import importlib

from benchmarks.harness import rillfit

SPEED = ["single", "bulk", "refits", "isolation", "growth", "writer", "fleets", "start"]
ACCURACY = ["nist", "streams", "late", "tables"]

parser = argparse.ArgumentParser("benchmark", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SPEED + ACCURACY))
names = parser.parse_args().names or SPEED + ACCURACY
if unknown := set(names) - {*SPEED, *ACCURACY}:
    parser.error(f"no benchmark is named {', '.join(unknown)}")
for name in names:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"## {name}\n", flush=True)
    if name in SPEED:
        print(module.report(), end="\n\n")
    else:
        with rillfit() as service, service.client() as client:
            print(module.report(client), end="\n\n")
