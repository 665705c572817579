"""Films in real time through the real relay, daemon and ffmpeg, in the place of a browser's worker."""

import argparse
import base64
import json
import os
import struct
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timezone
from pathlib import Path

RATE = 12
PAGE_TEXT = Path(__file__).resolve().parents[2] / "docs/cli.md"


def make_frames(folder):
    """A page of dense text that never stops scrolling, a moving picture beside it, and another page every 5 s."""
    lines = [line[:110] for line in PAGE_TEXT.read_text().splitlines() if line]
    (folder / "page.txt").write_text("\n".join(lines * 2))
    graph = (
        f"color=white:1280x720:r={RATE},"
        "drawtext=textfile=page.txt:expansion=none:fontsize=15:line_spacing=7:x=40+60*mod(floor(t/5)\\,2):y=-t*120,"
        "drawbox=w=iw:h=56:color=navy:t=fill[page];"
        f"mandelbrot=320x240:r={RATE}[picture];[page][picture]overlay=930:90"
    )
    command = ["ffmpeg", "-v", "error", "-filter_complex", graph, "-t", "20", "-pix_fmt", "yuvj420p", "-q:v", "4"]
    subprocess.run([*command, "%04d.jpg"], cwd=folder, check=True)
    return [file.read_bytes() for file in sorted(folder.glob("*.jpg"))]


def now():
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Worker:
    def __init__(self, binary, home):
        self.binary = binary
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TABTRACE_HOME": str(home), "TABTRACE_PORT": "0"}
        self.relay = self.start("chrome-extension://bench/")
        self.send(type="hello", profile="bench", browser="None", version="0.0.1", build="0.0.1+0", recording=None)
        self.expect("welcome")

    def start(self, *arguments):
        return subprocess.Popen([self.binary, *arguments], env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, **message):
        body = json.dumps(message).encode()
        self.relay.stdin.write(struct.pack("=I", len(body)) + body)
        self.relay.stdin.flush()

    def expect(self, kind):
        (length,) = struct.unpack("=I", self.relay.stdout.read(4))
        message = json.loads(self.relay.stdout.read(length))
        if message["type"] != kind:
            sys.exit(f"expected {kind}, got {message}")
        return message

    def close(self):
        self.start("shutdown").communicate()
        self.relay.kill()


def megabytes(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def film(worker, frames, seconds):
    """Prints the figures of one video, and gives the targets that it missed."""
    daemon = json.loads(worker.start("status", "--json").communicate()[0])["daemon_pid"]
    name, count, memory = f"{seconds:x}", seconds * RATE, []
    video = {"id": name, "session_id": None, "is_recordings_own": False, "options": {}, "started_at": now()}
    began = time.monotonic()
    worker.send(type="video", step="start", **video)
    for index in range(count):
        time.sleep(max(0, began + (index + 1) / RATE - time.monotonic()))
        jpeg = base64.b64encode(frames[index % len(frames)]).decode()
        worker.send(type="video", step="frame", videos=[name], ts=now(), jpeg=jpeg)
        worker.expect("frame_taken")
        memory.append(megabytes(daemon, "VmRSS"))

    asked = time.monotonic()
    command = worker.start("video", "stop", "--json")
    call = worker.expect("call")
    wall = time.monotonic() - began
    worker.send(type="video", step="stop", id=name, stopped_at=now(), page={"url": "", "title": ""})
    worker.send(type="reply", id=call["id"], result={"Ok": video})
    stopped = json.loads(command.communicate()[0])
    ready = time.monotonic() - asked

    file, peak = stopped["video_path"], megabytes(daemon, "VmHWM")
    length = float(subprocess.check_output([*"ffprobe -v error -show_entries format=duration -of csv=p=0".split(), file]))
    tenths = [max(memory[count * tenth // 10 : count * (tenth + 1) // 10]) for tenth in range(10)]
    print(f"{seconds} s: ready {ready:.2f} s after `video stop` was started; load average {os.getloadavg()[0]:.1f}")
    print(f"  {length:.2f} s long for {wall:.2f} s of wall time, {os.path.getsize(file) / 1e6:.1f} MB")
    print(f"  {stopped['frame_count']} of {count} frames encoded")
    print(f"  daemon: peak {peak:.1f} MB; in each tenth", *(f"{size:.1f}" for size in tenths), flush=True)
    targets = {
        "no error": not stopped["error"],
        "ready within 1 s": ready < 1,
        "length within 5%": abs(length / wall - 1) < 0.05,
        "memory under 60 MB": peak < 60,
        "memory flat, within 5 MB from the first half to the second": max(tenths[5:]) - max(tenths[:5]) < 5,
    }
    return [f"{seconds} s: {target}" for target, is_met in targets.items() if not is_met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("--seconds", type=int, default=60, help="of the first video; the second is ten times as long")
    arguments = parser.parse_args()
    if arguments.seconds < 1 or sys.platform != "linux":
        parser.error("this needs Linux, whose /proc gives the memory, and --seconds of 1 or more")
    with tempfile.TemporaryDirectory() as folder:
        frames = make_frames(Path(folder))
        print(f"1280x720, {RATE} frames a second, {sum(map(len, frames)) // len(frames) // 1000} kB each", flush=True)
        worker = Worker(arguments.binary, Path(folder) / "home")
        try:
            missed = film(worker, frames, arguments.seconds) + film(worker, frames, arguments.seconds * 10)
        finally:
            worker.close()
    sys.exit("Missed: " + "; ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
