"""Makes the calls that it is sent as lines of JSON, and times each. `cargo xtask bench interfaces` runs it."""

import json
import sys
import time
from typing import Any

from memsieve import Call, Entry, Filtered, Guard, Query, Verdict


def screen(guard: Guard, subcommand: str, record: dict[str, Any]) -> Verdict | Filtered:
    if subcommand == "check":
        return guard.check(Entry(**record))
    if subcommand == "filter":
        return guard.filter(Query(**record["query"]), [Entry(**passage) for passage in record["passages"]])
    if subcommand == "observe":
        return guard.observe(Entry(**record))
    return guard.act(Call(**record))


def main() -> None:
    state, policy = sys.argv[1:]
    guard = Guard(state, policy)
    for line in sys.stdin:
        subcommand, record = json.loads(line)
        start = time.perf_counter()
        answer = screen(guard, subcommand, record)
        milliseconds = 1000 * (time.perf_counter() - start)
        errors = [error.message for error in answer.errors]
        print(json.dumps({"milliseconds": milliseconds, "errors": errors}), flush=True)


if __name__ == "__main__":
    main()
