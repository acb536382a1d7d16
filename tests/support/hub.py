"""A small hub on loopback that serves `cook/tiny`. Its record of each branch is stale, as a mirror's may be."""

import hashlib
import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "a" * 40


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        files, path = self.server.files, self.path.partition("?")[0]
        for part, status in self.server.faults.items():
            if part in path:
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()
                return b""
        if path.startswith("/api/models/cook/tiny/tree/"):
            body = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]).encode()
        elif path.startswith("/api/models/cook/tiny/"):
            body = json.dumps({"id": "cook/tiny", "sha": "f" * 40}).encode()
        else:
            body = files.get(path.rpartition("/")[2]) if path.startswith("/cook/tiny/resolve/") else None
        self.send_response(404 if body is None else 200)
        if body is None:
            self.send_header("X-Error-Code", "EntryNotFound" if "/cook/tiny/" in path else "RepoNotFound")
        self.send_header("X-Repo-Commit", self.server.commit)
        self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@contextmanager
def serving(files, home):
    """The server. Its `environment` is for a process that is to use it, and that keeps its downloads in `home`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commit, server.requests, server.faults, server.files = COMMIT, [], {}, files
        server.snapshot = home / "hub" / "models--cook--tiny" / "snapshots" / COMMIT
        server.environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        server.environment |= {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        server.environment |= {"no_proxy": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
