"""Times the agent's own part of a cycle, and counts the input tokens that no cache would have, with a scripted model."""

import argparse
import base64
import json
import math
import re
import statistics
import struct
import sys
import time
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

from harness import Tabtrace, launched, listen, serve, shop

MAX_CYCLE_MS = 250
MAX_SHARE = 0.5
SAMPLE_SHOP = Path(__file__).parent.parent / "demo"

# A tool, the words on the snapshot's line that it aims at, and the rest of its input.
Step = tuple[str, str | None, dict[str, Any]]


def click(words: str) -> Step:
    return "click", words, {}


def fill(words: str, text: str, **more: bool) -> Step:
    return "type", words, {"text": text, **more}


def scroll(direction: str) -> Step:
    return "scroll", None, {"direction": direction}


LARGE_PAGE = [step for n in range(10) for step in (click("Add to cart"), fill("Search", f"kettle {n}"))]
PURCHASE = [
    click("Sign in"), fill("E-mail", "demo@shop.example"), fill('textbox "Password', "{{PASSWORD}}"), click('button "Sign in'),
    scroll("down"), scroll("up"), click("In stock only"), fill("Search products", "kettle", submit=True),
    ("select", 'combobox "Sort by', {"value": "Lowest price"}), ("read", None, {}), click("Add to cart"), click('link "Cart'),
    click("heckout"), fill("Full name", "Demo Customer"), fill("Address", "1 Sample Street"),
    ("select", 'combobox "Country', {"value": "Germany"}), fill("Card number", "4242 4242 4242 4242"), fill("Expiry", "08/30"),
    fill("CVC", "737"), click("Place order"),
]  # fmt: skip


def picture_tokens(data: str) -> int:
    jpeg, at = base64.b64decode(data), 2
    while jpeg[at + 1] not in (0xC0, 0xC2):
        at += 2 + struct.unpack_from(">H", jpeg, at + 2)[0]
    return math.prod(math.ceil(side / 28) for side in struct.unpack_from(">HH", jpeg, at + 5))


def tokens(block: dict[str, Any]) -> int:
    """Four characters of JSON to a token, and a picture by its 28-pixel patches."""
    return picture_tokens(block["source"]["data"]) if block.get("type") == "image" else len(json.dumps(block, ensure_ascii=False)) // 4


class Model:
    """Plays the steps, one to a reply. It keeps a prompt cache as the API does: by prefix, up to each marked block."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps = list(steps)
        self.cache: set[int] = set()
        self.refs: dict[str, str] = {}
        self.replied: float | None = None
        self.gaps: list[float] = []
        self.uncached = self.pages = self.preambles = self.picture = self.snapshot = 0

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        blocks = [*request["tools"], *request["system"], *(block for message in request["messages"] for block in message["content"])]
        prefix, total, read = 0, 0, 0
        marks = []
        for block in blocks:
            is_marked = block.pop("cache_control", None)
            prefix, total = hash((prefix, json.dumps(block))), total + tokens(block)
            read = total if prefix in self.cache else read
            marks += [prefix] if is_marked else []
        self.cache.update(marks)
        self.uncached += total - read
        self.look(request["messages"][-1]["content"])
        self.pages += self.picture + self.snapshot
        self.preambles += sum(map(tokens, [*request["tools"], *request["system"]]))

        tool, words, given = self.steps.pop(0) if self.steps else ("done", None, {"success": True, "summary": "Done"})
        if words:
            given = given | {"ref": next(ref for line, ref in self.refs.items() if words in line)}
        call = {"type": "tool_use", "id": f"call_{len(self.steps)}_{tool}", "name": tool, "input": given}
        return {"content": [call], "stop_reason": "tool_use", "usage": {"input_tokens": total - read, "cache_read_input_tokens": read, "output_tokens": 40}}

    def look(self, blocks: list[dict[str, Any]]) -> None:
        text = "\n".join(block.get("text") or block.get("content") or "" for block in blocks)
        assert not any(block.get("is_error") for block in blocks), text
        self.picture = next((tokens(block) for block in blocks if block["type"] == "image"), self.picture)
        _, is_whole, page = text.partition("\nSnapshot:\n")
        lines = page.splitlines() if is_whole else text.partition("\nSnapshot changes:\n")[2].splitlines()
        if is_whole:
            self.refs, self.snapshot = {}, 0
        for line in lines:
            sign = "+" if is_whole else line[:1]
            self.snapshot += {"+": 1, "-": -1}.get(sign, 0) * len(json.dumps(line[0 if is_whole else 1 :], ensure_ascii=False)) / 4
            for ref in re.findall(r"\[ref=(e\d+)\]", line):
                self.refs = {old: its for old, its in self.refs.items() if its != ref or sign != "-"}
                self.refs |= {line: ref} if sign == "+" else {}


def play(tabtrace: Tabtrace, url: str, steps: list[Step], *check: str) -> Model:
    model = Model(steps)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            model.gaps += [(time.perf_counter() - model.replied) * 1000] if model.replied else []
            reply = json.dumps(model.answer(json.loads(body))).encode()
            # A real model thinks for longer, and the browser comes to rest meanwhile.
            time.sleep(0.5)
            self.send_response(200)
            self.end_headers()
            model.replied = time.perf_counter()
            self.wfile.write(reply)

        def log_message(self, *_: object) -> None:
            pass

    tabtrace.env |= {"ANTHROPIC_BASE_URL": listen(Handler), "ANTHROPIC_API_KEY": "dummy", "PASSWORD": "pour-over-at-93C"}
    tabtrace("run", "Follow the script", "--url", url, "--yes", "--secret", "PASSWORD=PASSWORD", *check, quiet=True)
    return model


class SampleShop(SimpleHTTPRequestHandler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments, directory=str(SAMPLE_SHOP))

    def do_GET(self) -> None:
        if not self.path.startswith("/api/search"):
            return super().do_GET()
        products = json.loads((SAMPLE_SHOP / "products.json").read_text())
        self.send_json([product for product in products if self.path.partition("q=")[2] in product["name"].lower()])

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_json({"order": "S-1042"})

    def send_json(self, value: object) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--elements", type=int, default=5000)
    arguments = parser.parse_args()
    with launched(arguments.binary, "about:blank") as tabtrace:
        large = play(tabtrace, serve(shop(arguments.elements)), LARGE_PAGE, "--expect-text", "In the cart: 10")
        purchase = play(tabtrace, listen(SampleShop), PURCHASE, "--expect-text", "S-1042")
    missed = ["time"] if statistics.median(large.gaps) >= MAX_CYCLE_MS else []
    for name, model in {f"{arguments.elements} elements": large, "sample shop": purchase}.items():
        low, middle, high = statistics.quantiles(model.gaps)
        plain, cached = model.pages + model.preambles, model.pages + model.preambles / (len(model.gaps) + 1)
        print(f"{name}, {len(model.gaps)} steps: {middle:.0f} ms a cycle ({low:.0f} to {high:.0f}); {model.uncached} uncached tokens,")
        print(f"  {model.uncached / plain:.0%} of a plain loop's {plain:.0f}, and {model.uncached / cached:.0%} of one that caches its tools")
        missed += [f"tokens on {name}"] if model.uncached / plain > MAX_SHARE else []
    sys.exit("Missed: " + ", ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
