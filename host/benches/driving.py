"""Times a full snapshot, a click and typing, through REST and through playwright-core, in turns on the same page."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from harness import launched, serve

# The snapshot has to be this many times faster, and the others no slower.
TARGETS = {"snapshot": 3.0, "click": 1.0, "type": 1.0}


def shop(elements: int) -> str:
    """Product cards of 10 elements, order rows of 7, and a form, for a visitor with a session cookie."""
    card = """<article><img alt="Kettle {0}" width=60 height=40><h3><a href="/product/{0}">Kettle number {0}</a></h3>
        <p>Boils <b>{0} cups</b> in a minute</p><div><span>${0}.99</span><button id="buy-{0}" onclick="this.dataset.n++;
        count.textContent++" data-n=0><span>Add to cart</span></button></div></article>"""
    row = """<tr><td>A-{0}</td><td>Customer {0}</td><td>Shipped</td><td>${0}.00</td><td><a href="/order/{0}">View</a></td></tr>"""
    cards = "".join(card.format(n) for n in range(elements * 6 // 100))
    rows = "".join(row.format(n) for n in range(elements * 4 // 70))
    return f"""<!doctype html><title>Shop</title><style>main {{ display: grid; grid-template-columns: repeat(4, 1fr) }}</style>
        <header><h1>Shop</h1><p>In the cart: <span id=count>0</span></p><form><label>Search <input id=search></label>
        <label>Password <input type=password></label></form></header><main>{cards}</main><table>{rows}</table>"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--elements", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=40)
    arguments = parser.parse_args()
    url = serve(shop(arguments.elements))
    with launched(arguments.binary, url) as tabtrace:
        browser = os.environ.get("TABTRACE_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
        access = tabtrace("token")
        plan = {"page": url, "rest": access["url"], "token": access["token"], "browser": browser, "rounds": arguments.rounds}
        script = Path(__file__).with_suffix(".mjs")
        times = json.loads(subprocess.run(["node", script], input=json.dumps(plan), stdout=subprocess.PIPE, text=True, check=True).stdout)

    missed = []
    print(f"{times.pop('elements')} elements, {arguments.rounds} rounds; median ms, with the quartiles")
    for action, target in TARGETS.items():
        ours, theirs = (statistics.quantiles(times[tool][action]) for tool in ("tabtrace", "playwright"))
        shown = [f"{middle:.0f} ({low:.0f} to {high:.0f})" for low, middle, high in (ours, theirs)]
        print(f"  {action:9} Tabtrace {shown[0]:20} playwright-core {shown[1]:20} {theirs[1] / ours[1]:.2f}x")
        missed += [action] if theirs[1] / ours[1] < target else []
    sys.exit("Missed: " + ", ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
