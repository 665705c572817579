"""Measures Tabtrace beside playwright-core, Playwright MCP, agent-browser and rrweb, in turns. It needs Linux."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from figures import Figure
from harness import find_browser, serve, shop

FOLDER = Path(__file__).with_suffix("")
MEASURES = ["driving", "recording", "idle"]
Figures = dict[str, dict[str, Figure]]


def aims(figures: Figures) -> Iterator[tuple[str, str, bool]]:
    """Each aim that the figures bear on, what was found, and whether that meets it."""

    def lead(measure: str, factor: int) -> Iterator[tuple[str, str, bool]]:
        if peers := dict(figures.get(measure, {})):
            ours = peers.pop("Tabtrace")
            ratio = min(peer.median for peer in peers.values()) / ours.median
            yield f"{measure}: {factor}x faster than the fastest peer", f"{ratio:.1f}x", ratio >= factor

    yield from lead("full snapshot, 5000", 4)
    yield from lead("full snapshot, 50000", 4)
    yield from lead("default snapshot, 50000", 20)
    yield from lead("cold start", 2)
    for measure, tools in figures.items():
        kind = measure.split(",")[0]
        if kind in ("click", "type"):
            found = {name: tools["Tabtrace"].beside(peer) for name, peer in tools.items() if name != "Tabtrace"}
            is_met = all(how == "less" or (how, name) == ("a tie", "agent-browser") for name, how in found.items())
            yield f"{measure}: less than Playwright, no more than agent-browser", ", ".join(found.values()), is_met
        elif kind == "memory":
            yield f"{measure}: under 40 MB", f"{tools['Tabtrace'].median:.0f} MB", tools["Tabtrace"].median < 40
        elif kind == "page load":
            how = tools["Tabtrace"].beside(tools["none"])
            yield "page load: no difference", how, how != "more"
        elif kind == "page's CPU":
            for name, most in (("Tabtrace, steps", 1.05), ("Tabtrace, all", 1.25)):
                ratio = tools[name].median / tools["none"].median
                yield f"page's CPU, {name}: at most {most}x", f"{ratio:.2f}x", ratio <= most


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--elements", type=int, nargs="+", default=[500, 5000, 50000], help="the pages that are driven")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    arguments = parser.parse_args()
    subprocess.run(["npm", "ci", "--ignore-scripts", "--loglevel=error"], cwd=FOLDER, stdout=sys.stderr, check=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        plan = {
            "binary": str(arguments.binary.resolve()),
            "browser": find_browser(),
            "folder": folder,
            "pages": {size: serve(shop(size)) for size in sorted(arguments.elements)},
            "middling": serve(shop(5000)),
            "rounds": arguments.rounds,
            "measures": arguments.only,
        }
        samples = json.loads(subprocess.check_output(["node", FOLDER / "main.mjs"], input=json.dumps(plan), text=True))

    figures = {measure: {tool: Figure.of(values) for tool, values in tools.items()} for measure, tools in samples.items()}
    print("Medians in ms or MB, each with its 95% interval")
    for measure, tools in figures.items():
        print(f"  {measure:26}" + "".join(f"{f'{tool} {figure}':40}" for tool, figure in tools.items()).rstrip())
    outcomes = list(aims(figures))
    for aim, found, is_met in outcomes:
        print(f"{'met   ' if is_met else 'MISSED'} {aim}: {found}")
    sys.exit(not all(is_met for *_, is_met in outcomes))


if __name__ == "__main__":
    main()
