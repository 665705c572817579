"""Times the rows of `skill run --each`, alone and with several jobs, and follows the memory over a long batch.

Every figure is judged by what the server received: each row exactly once. The memory is read from /proc.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs

from figures import Figure
from harness import Tabtrace, launched, listen

MAX_ROW_MS = 650
MIN_SPEED_UP = 3
# From the second quarter of the long batch to the last. The first is left out, since caches fill in it.
MAX_GROWTH = 1.15
FORM = """<!doctype html><title>Guests</title><h1>Add a guest</h1>
    <form method=post><label>Name <input name=name></label> <button>Save the guest</button></form>"""
SAVED = "<!doctype html><title>Saved</title><h1>The guest is saved</h1>"


class Server:
    """A form, which notes each name with the time of its arrival and answers after `delay` seconds."""

    def __init__(self) -> None:
        self.delay = 0.0
        self.received: list[tuple[float, str]] = []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.answer(FORM)

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                server.received.append((time.monotonic(), parse_qs(body)["name"][0]))
                time.sleep(server.delay)
                self.answer(SAVED)

            def answer(self, html: str) -> None:
                self.send_response(200)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.end_headers()
                self.wfile.write(html.encode())

            def log_message(self, *_: object) -> None:
                pass

        self.url = listen(Handler)


class Batch:
    """One `skill run --each` over new rows."""

    def __init__(self, tabtrace: Tabtrace, server: Server, skill: str, rows: int, jobs: int) -> None:
        self.server, self.names = server, [f"Guest {number}" for number in range(rows)]
        sheet = tabtrace.home.parent / f"guests-{time.monotonic_ns()}.csv"
        sheet.write_text("\n".join(["name", *self.names]))
        server.received.clear()
        # Without the flag, this also measures a release from before it.
        flags = ["--jobs", str(jobs)] if jobs > 1 else []
        command = [tabtrace.binary, "skill", "run", skill, "--each", str(sheet), "--no-model", *flags]
        self.began = time.monotonic()
        self.process = subprocess.Popen(command, env=tabtrace.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def finish(self) -> float:
        """Returns how many seconds the command took."""
        printed, _ = self.process.communicate()
        took = time.monotonic() - self.began
        if self.process.returncode != 0 or Counter(name for _, name in self.server.received) != Counter(self.names):
            sys.exit(f"The server got {len(self.server.received)} of {len(self.names)} rows.\n{printed.decode()}")
        return took


def make_skill(tabtrace: Tabtrace, url: str) -> str:
    tabtrace("navigate", url)
    tabtrace("type", "input", "Ada Byron")
    tabtrace("click", "button")
    tabtrace("record", "stop")
    name = tabtrace("skill", "distill", "last", "--param", "name=Ada Byron", quiet=True)["name"]
    tabtrace("skill", "approve", name, quiet=True)
    return name


def megabytes(pid: int, with_children: bool = False) -> float:
    """The proportional set size, which counts shared pages once. A process that has just ended has none."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        own = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024
        tasks = Path(f"/proc/{pid}/task").iterdir() if with_children else []
        children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    except OSError:
        return 0
    return own + sum(megabytes(child, with_children) for child in children)


def time_a_row(tabtrace: Tabtrace, server: Server, skill: str, rows: int) -> list[str]:
    Batch(tabtrace, server, skill, rows + 1, 1).finish()
    times = [at for at, _ in server.received]
    row = Figure.of([(later - earlier) * 1000 for earlier, later in zip(times, times[1:])])
    print(f"A row on a trivial form: {row} ms, from one arrival at the server to the next")
    return [f"a row takes over {MAX_ROW_MS} ms"] if row.median > MAX_ROW_MS else []


def compare_jobs(tabtrace: Tabtrace, server: Server, skill: str, rows: int, delay: float) -> list[str]:
    server.delay = delay
    alone, together = (Batch(tabtrace, server, skill, rows, jobs).finish() for jobs in (1, 4))
    server.delay = 0
    speed_up = alone / together
    print(f"{rows} rows that take {delay:g} s to save: {alone:.0f} s alone, {together:.0f} s with --jobs 4, {speed_up:.2f} times as fast")
    return [f"four jobs are not {MIN_SPEED_UP} times as fast"] if speed_up < MIN_SPEED_UP else []


def follow_memory(tabtrace: Tabtrace, server: Server, skill: str, rows: int) -> list[str]:
    status, pages = tabtrace("status"), len(tabtrace("pages", "list")["pages"])
    batch = Batch(tabtrace, server, skill, rows, 4)
    processes = {
        "command": (batch.process.pid, False),
        "daemon": (status["daemon_pid"], False),
        "browser": (status["profiles"][0]["browser_pid"], True),
    }
    quarters: dict[str, list[list[float]]] = {name: [[], [], [], []] for name in processes}
    while batch.process.poll() is None and (done := len(server.received)) < rows:
        for name, process in processes.items():
            quarters[name][4 * done // rows].append(megabytes(*process))
        time.sleep(min(2, rows / 200))
    took = batch.finish()
    left = len(tabtrace("pages", "list")["pages"]) - pages
    print(f"{rows} rows with --jobs 4: {took:.0f} s, {left} tabs left behind. Median MB in each quarter of the rows:")
    misses = ["rows leave tabs behind"] if left else []
    for name, samples in quarters.items():
        medians = [statistics.median(quarter or [float("nan")]) for quarter in samples]
        print(f"  {name:8}" + "".join(f"{median:8.1f}" for median in medians))
        misses += [f"the {name}'s memory grows"] if medians[3] > MAX_GROWTH * medians[1] else []
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--row", type=int, default=40, metavar="ROWS", help="rows for the time of one; 0 leaves it out")
    parser.add_argument("--jobs", type=int, default=200, metavar="ROWS", help="rows for one job against four")
    parser.add_argument("--delay", type=float, default=1, metavar="SECONDS", help="how long the server then takes to save a row")
    parser.add_argument("--memory", type=int, default=2000, metavar="ROWS", help="rows for the memory")
    options, server = parser.parse_args(), Server()
    with launched(options.binary, "about:blank") as tabtrace:
        skill = make_skill(tabtrace, server.url)
        parts = [(time_a_row, options.row), (partial(compare_jobs, delay=options.delay), options.jobs), (follow_memory, options.memory)]
        misses = [miss for part, rows in parts if rows > 0 for miss in part(tabtrace, server, skill, rows)]
    if misses:
        sys.exit(f"Missed: {'; '.join(misses)}.")


if __name__ == "__main__":
    main()
