"""Serves the wheels that `scripts/test.py --toolchains` has downloaded, as a Python package index on loopback."""

import contextlib
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from project_tools import FOLDER

WHEELS = FOLDER / "wheels"


@contextlib.contextmanager
def package_index():
    """Yield the index's URL. Like a real index, and unlike a folder of wheels, it is out of a sandbox's reach."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/simple/"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    """Answers /simple/PACKAGE/ with links to the package's wheels, and /wheels/FILE with one of them."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        section, _, name = self.path.strip("/").partition("/")
        if section == "wheels":
            body = (WHEELS / name).read_bytes()
        else:
            body = "".join(map(_link_to, WHEELS.glob(f"{name.replace('-', '_')}-*.whl"))).encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/octet-stream" if section == "wheels" else "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=0")  # as on any later day, a client has to ask again
        self.end_headers()
        return body

    def log_message(self, *arguments):
        pass


def _link_to(wheel):
    return f'<a href="/wheels/{wheel.name}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}">{wheel.name}</a>'
