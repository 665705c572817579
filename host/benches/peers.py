"""Measures what recording and driving cost, beside playwright-core, Playwright MCP, agent-browser and rrweb. It needs Linux."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from figures import Figure
from harness import find_browser, install_peers, orders, serve, shop

FOLDER = Path(__file__).with_suffix("")
MEASURES = ["recording", "resting", "encoders", "footprint", "idle", "driving", "huge", "callers", "skill"]
ANIMATED = """<!doctype html><button>Keep</button><p></p>
    <script>let count = 0; (function draw() { document.querySelector('p').textContent = ++count; requestAnimationFrame(draw) })()</script>"""
# In each measure, the first figure may be at most so many times the second.
RATIOS = [
    ("CPU at work", "Tabtrace, steps only", "none", 1.2),
    ("CPU at work", "Tabtrace, no video", "none", 1.7),
    ("CPU at work", "Tabtrace, defaults", "none", 3),
    ("steps on 200000", "Tabtrace, defaults", "none", 1.2),
    ("reading 200000", "find by text", "default snapshot", 1),
    ("reading 200000", "find by role", "full snapshot", 1),
    ("commands a second", "one caller", "eight callers", 1),
    ("a skill's run", "other ids and layout", "the same page", 1.3),
]
Figures = dict[str, dict[str, Figure]]


def aims(figures: Figures) -> Iterator[tuple[str, str, bool]]:
    """Each aim that the figures bear on, what was found, and whether that meets it."""

    def lead(measure: str, factor: int) -> Iterator[tuple[str, str, bool]]:
        if peers := dict(figures.get(measure, {})):
            ours = peers.pop("Tabtrace")
            ratio = min(peer.median for peer in peers.values()) / ours.median
            yield f"{measure}: {factor}x faster than the fastest peer", f"{ratio:.1f}x", ratio >= factor

    yield from lead("full snapshot, 5000", 5)
    yield from lead("full snapshot, 50000", 5)
    yield from lead("default snapshot, 50000", 20)
    yield from lead("cold start", 2)
    for measure, ours, other, most in RATIOS:
        if tools := figures.get(measure):
            ratio = tools[ours].median / tools[other].median
            yield f"{measure}: {ours} at most {most}x {other}", f"{ratio:.2f}x", ratio <= most
    for measure, tools in figures.items():
        kind = measure.split(",")[0]
        if kind in ("click", "type"):
            how = tools["Tabtrace"].beside(tools["playwright-core"])
            yield f"{measure}: less than Playwright", how, how == "less"
            how = figures[measure.replace(kind, f"{kind} without settling")]["Tabtrace"].beside(tools["agent-browser"])
            yield f"{measure}: without settling, no more than agent-browser", how, how != "more"
        elif kind == "memory":
            yield f"{measure}: under 40 MB", f"{tools['Tabtrace'].median:.0f} MB", tools["Tabtrace"].median < 40
        elif kind == "extension's memory":
            yield from ((f"{kind}, {state}: under 50 MB", f"{it.median:.0f} MB", it.median < 50) for state, it in tools.items())
        elif kind == "module's kB":
            yield "the worker's module: at most 3 MB", f"{tools['worker'].median / 1000:.1f} MB", tools["worker"].median <= 3000
        elif kind in ("page load", "CPU at rest"):
            unrecorded, ours = tools.values()
            yield f"{kind}: no difference", ours.beside(unrecorded), ours.beside(unrecorded) != "more"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--elements", type=int, nargs="+", default=[500, 5000, 50000], help="the pages that are driven")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    arguments = parser.parse_args()
    install_peers()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        plan = {
            "binary": str(arguments.binary.resolve()),
            "browser": find_browser(),
            "folder": folder,
            "pages": {size: serve(shop(size)) for size in sorted(arguments.elements)},
            "middling": serve(shop(5000)),
            "huge": serve(shop(200_000)),
            "orders": serve(orders()),
            "animated": serve(ANIMATED),
            "rounds": arguments.rounds,
            "measures": arguments.only,
        }
        samples = json.loads(subprocess.check_output(["node", FOLDER / "main.mjs"], input=json.dumps(plan), text=True))

    figures = {measure: {tool: Figure.of(values) for tool, values in tools.items()} for measure, tools in samples.items()}
    print("Medians in ms, or in MB for memory, each with its 95% interval")
    for measure, tools in figures.items():
        print(f"  {measure:30}" + "".join(f"{f'{tool} {figure}':38}  " for tool, figure in tools.items()).rstrip())
    outcomes = list(aims(figures))
    for aim, found, is_met in outcomes:
        print(f"{'met   ' if is_met else 'MISSED'} {aim}: {found}")
    sys.exit(not all(is_met for *_, is_met in outcomes))


if __name__ == "__main__":
    main()
