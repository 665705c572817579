"""A home of its own, a launched browser, and pages on loopback."""

import json
import os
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


@contextmanager
def launched(binary: str, url: str) -> Iterator[Tabtrace]:
    with tempfile.TemporaryDirectory() as folder:
        tabtrace = Tabtrace(os.path.abspath(binary), Path(folder) / "home")
        try:
            tabtrace("launch", url, "--headless")
            yield tabtrace
        finally:
            tabtrace("shutdown")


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
