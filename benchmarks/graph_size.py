"""How the time and the memory that loading takes grow with the number of nodes."""

import argparse
import gc
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/graph"))  # for the writers of model files

from large_graphs import FORMATS, FORMS


def microseconds(load: Callable[[], object]) -> float:
    start = time.thread_time()
    network = load()
    taken = time.thread_time() - start
    del network
    return taken * 1e6


def peak_kib(load: Callable[[], object]) -> float:
    tracemalloc.start()
    load()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[2_000, 20_000])
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--memory", action="store_true", help="trace the peak of memory instead, which is slower")
    options = parser.parse_args()

    measure, unit = (peak_kib, "KiB") if options.memory else (microseconds, "µs")
    print(f"{unit} for each node".ljust(26), *(f"{count:8,}" for count in options.nodes))
    with tempfile.TemporaryDirectory() as folder:
        for form in options.forms:
            for name in options.formats:
                FORMATS[name](FORMS[form](10), Path(folder))()  # for its imports
                costs = []
                for count in options.nodes:
                    gc.collect()
                    costs.append(measure(FORMATS[name](FORMS[form](count), Path(folder))) / count)
                print(f"{form:18}{name:8}", *(f"{cost:8.1f}" for cost in costs), flush=True)


if __name__ == "__main__":
    main()
