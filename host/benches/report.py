"""Times the opening of a report with many steps, each with a screenshot of its own, three requests and a console line."""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Iterator

from harness import Tabtrace, find_browser

TARGET_MS = 2000
VIDEO_SECONDS = 20
FAILING_EVERY = 50


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=1280x720:rate=8", *map(str, arguments)], check=True)


def moment(seconds: float) -> str:
    return (datetime(2026, 1, 1) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds") + "Z"


def events(frames: list[str]) -> Iterator[tuple[float, str, str | None, dict[str, Any]]]:
    def page(n: int) -> dict[str, Any]:
        shot = {"file": frames[n], "width": 1280, "height": 720, "ts": moment(n + 0.5), "box": {"x": 90, "y": 90, "width": 200, "height": 40}}
        return {"url": f"https://shop.example/kettle/{n}", "title": f"Kettle {n}", "headings": ["Shop", f"Kettle {n}"], "screenshot": shot}

    headers = {f"x-header-{n}": "a value of a usual length" for n in range(10)}
    yield 0, "session_start", None, {"task": "Look at every kettle", "browser": "Chromium"}
    for n in range(1, len(frames)):
        target = {"role": "link", "name": f"Kettle {n}", "selector": f"#kettle-{n}", "tag": "a", "context": "Boils in a minute"}
        yield n, "click", f"c{n}", {"target": target, "text": "", "button": "left", "count": 1, "before": page(n - 1), "after": page(n)}
        yield n + 0.1, "nav", f"c{n}", {"from": page(n - 1)["url"], "to": page(n)["url"], "trigger": "link"}
        for kind in ("document", "fetch", "image"):
            sent = {"request_id": f"{kind}{n}", "method": "GET", "url": f"https://shop.example/{kind}/{n}", "resource_type": kind, "headers": headers}
            answer = {"status": 200 if n % FAILING_EVERY else 500, "status_text": "", "mime": "", "protocol": "h2", "size": 9000, "duration_ms": 100}
            yield n + 0.1, "network_request", f"c{n}", sent
            yield n + 0.2, "network_response", f"c{n}", sent | answer
        yield n + 0.3, "console", f"c{n}", {"level": "log", "text": f"Showed kettle {n}"}
    yield len(frames), "session_end", None, {"status": "completed", "reason": "user_stop"}


def write_recording(folder: Path, steps: int) -> Path:
    ffmpeg("-frames:v", steps + 1, "-q:v", 14, folder / "%06d.jpg")
    ffmpeg("-t", VIDEO_SECONDS, "-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", 8, "-b:v", "12M", folder / "video.webm")
    with zipfile.ZipFile(folder / "recording.zip", "w") as archive:
        frames, lines = [], []
        for picture in sorted(folder.glob("*.jpg")):
            frames.append(f"frames/{hashlib.sha256(picture.read_bytes()).hexdigest()[:32]}.jpg")
            archive.write(picture, frames[-1])
        for seq, (at, kind, step, data) in enumerate(events(frames), 1):
            ids = {"id": step} if kind == "click" else {"id": f"e{seq}", "step": step}
            lines.append({"v": 1, "session_id": "bench", "seq": seq, "ts": moment(at), "type": kind, "actor": "human", "tab": 1, "data": data} | ids)
        archive.writestr("trace.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
        archive.write(folder / "video.webm", "videos/ab/video.webm")
        archive.writestr("videos/ab/summary.json", json.dumps({"recording": {"videoPath": "video.webm", "startedAt": moment(0)}}))
    return folder / "recording.zip"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tabtrace, report = Tabtrace(os.path.abspath(arguments.binary), folder / "home"), folder / "report.html"
        try:
            tabtrace("import", str(write_recording(folder, arguments.steps)))
            began = time.monotonic()
            left_out = tabtrace("report", "bench", "-o", str(report))["left_out"]
            print(f"{arguments.steps} steps: wrote {report.stat().st_size / 1e6:.0f} MB in {time.monotonic() - began:.1f} s.", *left_out)
        finally:
            tabtrace("shutdown")
        browser = find_browser()
        # The report opens at the last step with a failed request. Step 1 opens the first page.
        opening = max(arguments.steps - arguments.steps % FAILING_EVERY, 1) + 1
        plan = {"url": report.as_uri(), "browser": browser, "opening": opening, "steps": arguments.steps, "rounds": arguments.rounds}
        script = Path(__file__).with_suffix(".mjs")
        times = json.loads(subprocess.run(["node", script], input=json.dumps(plan), stdout=subprocess.PIPE, text=True, check=True).stdout)

    print(f"{arguments.rounds} rounds; median ms, with the least and the most")
    for what, all_ms in times.items():
        print(f"  {what:8} {statistics.median(all_ms):5.0f} ({min(all_ms):.0f} to {max(all_ms):.0f})")
    sys.exit(f"Missed: it opens in more than {TARGET_MS} ms" if statistics.median(times["open"]) > TARGET_MS else 0)


if __name__ == "__main__":
    main()
