"""Leaves the rolling buffer on while a person works, with and without the debugger, and watches its memory and disk."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import find_browser, install_peers

# The last quarter of the run may take this many times the memory and the disk of the second quarter.
TARGET = 1.15
# Chrome's index of the files' names grows and is compacted in turn, so it has a ceiling in place of that target.
INDEX = "Chrome's index, MB"
MAX_INDEX_MB = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--minutes", type=int, default=60)
    arguments = parser.parse_args()
    if arguments.minutes < 12:
        parser.error("the buffer takes two minutes to fill, so --minutes has to be 12 or more")
    install_peers()
    with tempfile.TemporaryDirectory() as folder:
        binary = str(Path(arguments.binary).resolve())
        plan = {"binary": binary, "browser": find_browser(), "folder": folder, "minutes": arguments.minutes}
        script = Path(__file__).parent / "buffer.mjs"
        runs = json.loads(subprocess.run(["node", script], input=json.dumps(plan), stdout=subprocess.PIPE, text=True, check=True).stdout)

    missed = []
    for name, run in runs.items():
        print(f"{name}: {run['steps']} steps; the save took {run['saveMs']:.0f} ms, and has {run['saved']}")
        for measure, samples in run["samples"].items():
            size = len(samples) // 4
            quarters = [statistics.median(samples[size * quarter : size * (quarter + 1)]) for quarter in range(4)]
            print(f"  {measure:24} median of each quarter: {'  '.join(f'{value:7.2f}' for value in quarters)}, most {max(samples):.2f}")
            has_grown = max(samples) > MAX_INDEX_MB if measure == INDEX else quarters[3] > TARGET * quarters[1]
            if measure.endswith("MB") and has_grown:
                missed.append(f"{measure} grows, {name}")
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
