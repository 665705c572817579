"""Measures the CPU time of the build that a first `scripts/start` makes, in an empty target folder."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

TARGET_MINUTES = 8


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    subprocess.run(["cargo", "fetch", "--locked"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        began, before = time.monotonic(), os.times()
        subprocess.run(["cargo", "build", "--locked", "--quiet", "--package", "tabtrace"], env=os.environ | {"CARGO_TARGET_DIR": folder}, check=True)
        waited, after = time.monotonic() - began, os.times()
    minutes = (after.children_user + after.children_system - before.children_user - before.children_system) / 60
    print(f"{minutes:.1f} minutes of CPU, in {waited / 60:.1f} minutes on {os.cpu_count()} cores")
    sys.exit(f"Missed: the build takes over {TARGET_MINUTES} minutes of CPU" if minutes > TARGET_MINUTES else 0)


if __name__ == "__main__":
    main()
