"""Records a busy page in real Chromium: how soon the video is ready after Stop, and the daemon's memory meanwhile."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from harness import Tabtrace, launched, serve

# Dense text that never stops scrolling, with a secret field passing now and then, a request and a line each second.
PAGE = """<!doctype html><body style="font: 15px/22px serif"><script>
const words = "kettle copper skillet oak pepper teapot glass iron speckled board".split(" ");
for (let line = 0; line < 400; line++) {
  const text = Array.from({ length: 26 }, (_, i) => words[(line * 7 + i * i + (line * i) % 11) % 10]).join(" ");
  document.write(`<div>${line} ${text}</div>${line % 100 == 50 ? "<input type=password value=secret>" : ""}`);
}
const step = (now) => { scrollTo(0, (now * 0.12) % 8000); requestAnimationFrame(step); };
requestAnimationFrame(step);
setInterval(() => fetch("/poll").then(({ status }) => console.log("polled", status)), 1000);
</script>"""


def megabytes(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def record(tabtrace: Tabtrace, seconds: int) -> list[str]:
    """Prints the figures of one recording, and gives the targets that it missed."""
    daemon, memory = tabtrace("status")["daemon_pid"], []
    tabtrace("record", "start")
    began = time.monotonic()
    for sample in range(100):
        time.sleep(max(0, began + seconds * (sample + 1) / 100 - time.monotonic()))
        memory.append(megabytes(daemon, "VmRSS"))
    asked = time.monotonic()
    stopped = tabtrace("record", "stop")
    ready, wall, peak = time.monotonic() - asked, asked - began, megabytes(daemon, "VmHWM")

    entries = "stream=width,height,nb_read_packets:format=duration"
    command = ["ffprobe", "-v", "error", "-count_packets", "-show_entries", entries, "-of", "default=nw=1:nk=1"]
    width, height, frames, length = map(float, subprocess.check_output([*command, stopped["video_path"]]).split())
    tenths = [max(memory[tenth * 10 : tenth * 10 + 10]) for tenth in range(10)]
    print(f"{seconds} s at {width:.0f}x{height:.0f}: `record stop` took {ready:.2f} s")
    print(f"  {length:.2f} s long for {wall:.2f} s of wall time")
    print(f"  {frames / length:.1f} frames a second, {os.path.getsize(stopped['video_path']) / 1e6:.1f} MB")
    print(f"  daemon: peak {peak:.1f} MB; in each tenth", *(f"{size:.1f}" for size in tenths), flush=True)
    targets = {
        "no error": not stopped.get("video_error"),
        "ready within 1 s": ready < 1,
        "length within 5%": abs(length / wall - 1) < 0.05,
        "memory under 60 MB": peak < 60,
        "memory flat, within 5 MB from the first half to the second": max(tenths[5:]) - max(tenths[:5]) < 5,
    }
    return [f"{seconds} s: {target}" for target, is_met in targets.items() if not is_met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seconds", type=int, default=60, help="of the first video; the second is ten times as long")
    arguments = parser.parse_args()
    if arguments.seconds < 1 or sys.platform != "linux":
        parser.error("this needs Linux, whose /proc gives the memory, and --seconds of 1 or more")
    with launched(arguments.binary, serve(PAGE)) as tabtrace:
        missed = record(tabtrace, arguments.seconds) + record(tabtrace, arguments.seconds * 10)
    sys.exit("Missed: " + "; ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
