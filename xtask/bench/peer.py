"""Times StackOne Defender, with its default settings, on the texts of a JSON list. `cargo xtask bench peer` runs it."""

import json
import sys
import time

from stackone_defender import create_prompt_defense


def main() -> None:
    texts: list[str] = json.load(sys.stdin)
    defense = create_prompt_defense(block_high_risk=True)
    defense.warmup_tier2()
    milliseconds = []
    for text in texts:
        start = time.perf_counter()
        defense.defend_tool_result({"content": text}, "memory")
        milliseconds.append(1000 * (time.perf_counter() - start))
    # Without its model it carries on with its patterns alone, which would look quick.
    if not defense.is_tier2_ready():
        sys.exit("its model did not load")
    json.dump(milliseconds, sys.stdout)


if __name__ == "__main__":
    main()
