"""A home of its own, a launched browser, and pages on loopback."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator


class Tabtrace:
    def __init__(self, binary: str, home: Path) -> None:
        self.binary, self.home = binary, home
        self.env = {name: os.environ[name] for name in ("PATH", "TABTRACE_BROWSER") if name in os.environ}
        self.env |= {"HOME": str(home.parent), "TABTRACE_HOME": str(home), "TABTRACE_PORT": "0"}

    def __call__(self, *arguments: str, quiet: bool = False, may_fail: bool = False) -> dict[str, Any]:
        command, notes = [self.binary, "--json", *arguments], subprocess.DEVNULL if quiet else None
        done = subprocess.run(command, env=self.env, stdout=subprocess.PIPE, stderr=notes, check=False)
        if done.returncode != 0 and not may_fail:
            sys.exit(f"tabtrace {' '.join(arguments)}: {done.stdout.decode()}")
        return json.loads(done.stdout)

    def run(self, *arguments: str) -> None:
        """As a person would, with the text for the terminal made and thrown away."""
        subprocess.run([self.binary, *arguments], env=self.env, stdout=subprocess.DEVNULL, check=True)


@contextmanager
def fresh(binary: str) -> Iterator[Tabtrace]:
    with tempfile.TemporaryDirectory() as folder:
        tabtrace = Tabtrace(os.path.abspath(binary), Path(folder) / "home")
        try:
            yield tabtrace
        finally:
            tabtrace("shutdown")


@contextmanager
def launched(binary: str, url: str) -> Iterator[Tabtrace]:
    with fresh(binary) as tabtrace:
        tabtrace("launch", url, "--headless")
        yield tabtrace


def find_browser() -> str | None:
    return os.environ.get("TABTRACE_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")


def install_peers() -> None:
    """Installs the packages that the scripts in `peers/` import."""
    folder = Path(__file__).parent / "peers"
    subprocess.run(["npm", "ci", "--ignore-scripts", "--loglevel=error"], cwd=folder, stdout=sys.stderr, check=True)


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


def orders() -> str:
    """A table of 600 orders, below a text field and a password field."""
    row = """<tr><td><input type=checkbox aria-label="Select {0}"><td><a href=/o/{0}>Order {0}</a><td>Paid<td>{1} €<td><button>Edit</button>"""
    rows = "".join(row.format(n, n * 7) for n in range(600))
    return f"""<!doctype html><h1>Orders</h1><label>Note <input id=note size=60></label>
        <label>Password <input type=password></label><table>{rows}</table>"""


def serve(html: str) -> str:
    """Serves one page at every path until the benchmark ends, and gives its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Set-Cookie", "session=k3J9x0Qm7LwZp2Vt8RbN; HttpOnly")
            self.end_headers()
            self.wfile.write(html.encode())

        def log_message(self, *_: object) -> None:
            pass

    return listen(Handler)


def listen(handler: Any) -> str:
    """Answers on a free port until the benchmark ends, and gives its address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"
