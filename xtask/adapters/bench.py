"""Measures the Python adapters on real stores. Run it with `cargo xtask adapters`."""

import argparse
import os
import tempfile
import warnings

os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=tempfile.mkdtemp())
warnings.simplefilter("ignore")

import adoption_run
import timing
from frameworks import STORES, is_on_postgres


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask adapters", description=__doc__)
    parser.add_argument("task", choices=["time", "adopt"], help="time writes and reads, or adopt with a kill half way")
    parser.add_argument("stores", nargs="*", help=f"of {', '.join(STORES)}; by default all that the task can use")
    parser.add_argument("--policy", default="default")
    parser.add_argument("--entries", type=int, action="append", help="by default 20,000, and for `time` 100 too")
    args = parser.parse_intermixed_args()
    if args.task == "time":
        timing.report(args.stores or list(STORES), args.entries or [100, 20_000], args.policy)
    else:
        names = args.stores or [name for name in STORES if is_on_postgres(name)]
        adoption_run.report(names, args.entries or [20_000], args.policy)


if __name__ == "__main__":
    main()
