"""A local receiver of webhooks."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def eventually(condition, within_s=60):
    deadline_s = time.monotonic() + within_s
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return found


class Receiver(ThreadingHTTPServer):
    """It answers with `status`, and `accepted` keeps what it answered with 200."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.status, self.attempts, self.accepted = 200, [], []

    def events(self):
        return [json.loads(body) for _, body in self.accepted]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = dict(self.headers), self.rfile.read(int(self.headers["content-length"]))
        status = self.server.status
        self.server.attempts.append((self.path, message[0]))
        if status == 200:
            self.server.accepted.append(message)
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
