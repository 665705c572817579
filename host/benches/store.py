"""Fills the store through a real relay, and times what reads it at a tenth of the size and at the whole."""

import argparse
import json
import re
import struct
import subprocess
import sys
import threading
import time
import urllib.request
from datetime import datetime, timezone
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Callable

from figures import Figure
from harness import Tabtrace, fresh

SESSION = "bench"
# As many as the extension sends at once.
BATCH = 200
LEAST_RATE, MOST_MS = 20_000, 50
# An export of ten times the events may take this many times the memory.
MOST_GROWTH = 1.25


class Worker:
    """Speaks to a relay as the extension does."""

    def __init__(self, tabtrace: Tabtrace) -> None:
        self.relay = subprocess.Popen([tabtrace.binary, "chrome-extension://bench/"], env=tabtrace.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        hello = {"type": "hello", "profile": "bench", "browser": "None", "version": "0.0.1", "build": "0.0.1+0", "recording": SESSION}
        self.heard: SimpleQueue[dict[str, Any]] = SimpleQueue()
        threading.Thread(target=self.listen, daemon=True).start()
        self.send(frame(hello), "welcome")

    def listen(self) -> None:
        """A poll has the extension deliver what it still holds, which here is nothing."""
        assert self.relay.stdout
        while header := self.relay.stdout.read(4):
            message = json.loads(self.relay.stdout.read(*struct.unpack("=I", header)))
            if message["type"] == "call":
                self.write(frame({"type": "reply", "id": message["id"], "result": {"Ok": None}}))
            else:
                self.heard.put(message)

    def write(self, data: bytes) -> None:
        assert self.relay.stdin
        self.relay.stdin.write(data)
        self.relay.stdin.flush()

    def send(self, data: bytes, answer: str) -> None:
        self.write(data)
        while (message := self.heard.get(timeout=60))["type"] != answer:
            assert message["type"] != "refused", message


def frame(message: dict[str, Any]) -> bytes:
    body = json.dumps(message).encode()
    return struct.pack("=I", len(body)) + body


def event(seq: int) -> dict[str, Any]:
    """A tenth are clicks, and the rest what pages say and fetch."""
    url, target = f"https://shop.example/product/{seq}", {"role": "button", "name": "Add to cart", "selector": f"#buy-{seq}"}
    if seq == 1:
        kind, data = "session_start", {"task": "Fill the store", "browser": "None"}
    elif seq % 10 == 0:
        kind, data = "click", {"target": target, "text": "Add to cart", "before": {"url": url, "title": "Shop"}}
    elif seq % 2:
        kind, data = "console", {"level": "log", "text": f"Product {seq} is in the cart", "url": url}
    else:
        kind, data = "network_request", {"request_id": str(seq), "method": "GET", "url": url, "resource_type": "fetch", "headers": []}
    ts = datetime.fromtimestamp(1_800_000_000 + seq / 100, timezone.utc).isoformat(timespec="milliseconds")
    return {"v": 1, "session_id": SESSION, "id": f"e{seq}", "seq": seq, "ts": ts, "type": kind, "actor": "page", "tab": 1, "data": data}


def timed(action: Callable[[], Any]) -> float:
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def measure(tabtrace: Tabtrace, worker: Worker, stored: int, size: int) -> tuple[list[str], float]:
    """Gives the aims that were missed, and the daemon's peak memory in an export."""
    batches = ([event(seq + 1) for seq in range(first, first + BATCH)] for first in range(stored, size, BATCH))
    frames = [frame({"type": "events", "session_id": SESSION, "events": events, "drafts": []}) for events in batches]
    rate = (size - stored) / timed(lambda: [worker.send(data, "ack") for data in frames]) * 1000
    assert tabtrace("stats")["events"] == size
    print(f"{size:,} events\n  {'stored a second':18} {rate:,.0f}")
    missed = ["events a second"] * (rate < LEAST_RATE)

    access = tabtrace("token")
    poll = urllib.request.Request(f"{access['url']}/activity/poll?since={tabtrace('activity', 'check')['watermark'] - 100}")
    poll.add_header("Authorization", f"Bearer {access['token']}")
    readers = {
        "list": lambda: tabtrace.run("list"),
        "show": lambda: tabtrace.run("show", "last"),
        "show, last page": lambda: tabtrace.run("show", "last", "--offset", str(size - 1000)),
        "activity poll": lambda: urllib.request.build_opener(urllib.request.ProxyHandler({})).open(poll).read(),
    }
    for name, reader in readers.items():
        figure = Figure.of([timed(reader) for _ in range(15)])
        print(f"  {name:18} {figure} ms")
        missed += [name] * (figure.median >= MOST_MS)

    daemon = Path(f"/proc/{tabtrace('status')['daemon_pid']}")
    (daemon / "clear_refs").write_text("5")
    took = timed(lambda: tabtrace("export", "last", "-o", str(tabtrace.home / "out.jsonl")))
    peak = int(re.findall(r"VmHWM:\s+(\d+)", (daemon / "status").read_text())[0]) / 1024
    print(f"  {'export':18} {took:,.0f} ms, with the daemon at {peak:.0f} MB at most")
    return missed, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--thousands", type=int, default=1000, help="how many events")
    arguments = parser.parse_args()
    size = arguments.thousands * 1000
    with fresh(arguments.binary) as tabtrace:
        worker = Worker(tabtrace)
        tenth = size // 10 // BATCH * BATCH
        _, small = measure(tabtrace, worker, 0, tenth)
        missed, large = measure(tabtrace, worker, tenth, size)
        worker.relay.terminate()
    missed += ["the memory of an export"] * (large > small * MOST_GROWTH)
    sys.exit("Missed: " + ", ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
