"""Scores a real model on MiniWoB++, by the pages' own reward. It needs your key, and spends your money."""

import argparse
import functools
import json
import os
import sys
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

from harness import launched, listen

PAGES = Path(__file__).parent.parent.parent / "target/miniwob/miniwob/html"
VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "OPENAI_BASE_URL")
# The first reward stands, and no second episode can begin. The time limit is lifted, since it is 10 s for most tasks.
BEGIN = """Math.seedrandom('%d'); core.EPISODE_MAX_TIME = 3600000; core.startEpisodeReal();
    const end = core.endEpisode;
    core.endEpisode = (...all) => { end(...all); window.score ??= WOB_RAW_REWARD_GLOBAL; core.startEpisodeReal = () => {} };
    document.querySelector('#query').innerText"""


class Pages(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags, such as --model, go to `tabtrace run`.")
    parser.add_argument("binary")
    parser.add_argument("--tasks", help="names with commas between them (default: all)")
    parser.add_argument("--episodes", type=int, default=1)
    arguments, flags = parser.parse_known_args()
    known = sorted(page.stem for page in (PAGES / "miniwob").glob("*.html"))
    tasks = arguments.tasks.split(",") if arguments.tasks else known
    if unknown := set(tasks) - set(known):
        sys.exit(f"There is no task {', '.join(unknown)}.")
    settings = {name: os.environ[name] for name in VARIABLES if os.environ.get(name)}
    if not settings:
        sys.exit("Set ANTHROPIC_API_KEY, or OPENAI_BASE_URL and --model.")
    site, won, played, costs = listen(functools.partial(Pages, directory=str(PAGES))), 0, 0, []
    with launched(arguments.binary, "about:blank") as tabtrace:
        tabtrace.env |= settings
        (tabtrace.home / "config.toml").write_text("[agent]\nmax_cycles = 15\nmax_cost_usd = 0.5\n")
        for task, episode in ((task, episode) for task in tasks for episode in range(arguments.episodes)):
            tabtrace("navigate", f"{site}miniwob/{task}.html", "--page", "task")
            instruction = tabtrace("evaluate", BEGIN % episode, "--page", "task")["result"]
            goal = f"{instruction}\n\nThe task is over once START covers the page; call done then."
            run = tabtrace("run", goal, "--page", "task", "--yes", *flags, quiet=True, may_fail=True)
            if run.get("status", "errored") == "errored" and run.get("reason") not in ("model_refused", "model_reply_cut_off", "model_reply_malformed"):
                sys.exit(f"No score: {run.get('summary') or run['error']}")
            reward = tabtrace("evaluate", "window.score ?? 0", "--page", "task", may_fail=True).get("result", 0)
            won, played = won + (reward == 1), played + 1
            costs.append(run["budget_used"]["estimated_cost_usd"])
            print(json.dumps({"task": task, "episode": episode, "reward": reward, "reason": run["reason"], **run["budget_used"]}), flush=True)
    print(f"Full reward in {won} of {played} episodes ({won / played:.1%}); {'cost unknown' if None in costs else f'${sum(costs):.2f}'}")


if __name__ == "__main__":
    main()
