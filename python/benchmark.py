"""Measures a reused reconstructor and the program in turn, on the same events.

python -P python/benchmark.py [EVENTS [BACKEND [THREADS]]]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import helixa

ROUNDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", nargs="?", type=int, default=500)
    parser.add_argument("backend", nargs="?", default="auto")
    parser.add_argument("threads", nargs="?", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    options = ["--backend", arguments.backend, "--threads", str(arguments.threads)]
    reconstructor = helixa.Reconstructor("cms-pixel", backend=arguments.backend, threads=arguments.threads)
    tables = helixa.simulate(events=arguments.events)
    columns = {
        "hits": {name: tables.hits[name].to_numpy() for name in tables.hits.column_names},
        "modules": tables.modules,
    }
    print((reconstructor.reconstruct(tables).info or {})["device"])

    def rate(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return float(arguments.events) / (time.perf_counter() - start)

    def program(*words: str | Path) -> bytes:
        command = [sys.executable, "-m", "helixa", *words, *options]
        return subprocess.run(command, check=True, capture_output=True).stdout

    with tempfile.TemporaryDirectory() as folder:
        sim, reco = Path(folder, "sim"), Path(folder, "reco")
        tables.save(sim)
        ways: dict[str, Callable[[], float]] = {
            "Reconstructor, Arrow": lambda: rate(lambda: reconstructor.reconstruct(tables)),
            "Reconstructor, NumPy": lambda: rate(lambda: reconstructor.reconstruct(columns)),
            "helixa reconstruct": lambda: rate(lambda: program("reconstruct", sim, "-o", reco, "--force")),
            "helixa bench": lambda: json.loads(program("bench", sim, "--seconds", "2", "--json"))["events_per_second"],
        }
        rounds = [[way() for way in ways.values()] for _ in range(ROUNDS)]
    for name, rates in zip(ways, zip(*rounds, strict=True), strict=True):
        print(f"{name:<32}{statistics.median(rates):>9.0f} events/s  ({min(rates):.0f} to {max(rates):.0f})")


if __name__ == "__main__":
    main()
