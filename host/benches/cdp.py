"""Times one Playwright flow through Tabtrace's CDP endpoint and through a browser's own debugging port, in turns."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import find_browser, launched, serve, shop

# The flow may take this many times its direct time.
TARGET = 1.4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--elements", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    url = serve(shop(arguments.elements))
    with launched(arguments.binary, "about:blank") as tabtrace, tempfile.TemporaryDirectory() as profile:
        endpoint = tabtrace("token", "--cdp")["cdp_url"]
        plan = {"page": url, "endpoint": endpoint, "browser": find_browser(), "profile": profile, "rounds": arguments.rounds}
        script = Path(__file__).with_suffix(".mjs")
        times = json.loads(subprocess.run(["node", script], input=json.dumps(plan), stdout=subprocess.PIPE, text=True, check=True).stdout)
        steps = len(tabtrace("steps", tabtrace("record", "stop")["session_id"])["steps"])

    print(f"{arguments.elements} elements, {arguments.rounds} rounds, {steps} steps recorded; median ms, with the quartiles")
    ratios = {}
    for part in times["direct"]:
        ours, direct = (statistics.quantiles(times[way][part]) for way in ("tabtrace", "direct"))
        shown = [f"{middle:.0f} ({low:.0f} to {high:.0f})" for low, middle, high in (ours, direct)]
        ratios[part] = ours[1] / direct[1]
        print(f"  {part:11} Tabtrace {shown[0]:22} direct {shown[1]:22} {ratios[part]:.2f}x")
    sys.exit(f"Missed: the flow takes over {TARGET} times its direct time" if ratios["flow"] > TARGET else 0)


if __name__ == "__main__":
    main()
