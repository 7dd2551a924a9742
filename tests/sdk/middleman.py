"""A local server between a client and a real gate, which misbehaves as a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PATIENCE_S = 5


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_exchange(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append((self.path, self.body))
        step = self.server.script.pop(0) if self.server.script else relay
        step(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_exchange  # noqa: N815

    def ask_gate(self, **changes):
        body = json.dumps(json.loads(self.body) | changes) if changes else self.body
        headers = {"authorization": self.headers["authorization"]}
        return self.server.gate.http.request(self.command, self.path, content=body, headers=headers)

    def answer(self, status, body, content_type="application/json", **headers):
        self.send_response(status)
        for name, value in {"content-type": content_type, "content-length": len(body)}.items():
            self.send_header(name, value)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Middleman(ThreadingHTTPServer):
    """Each request takes the next step of `script`. Once that is empty, requests are relayed."""

    def __init__(self, gate):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.gate, self.url = gate, f"http://127.0.0.1:{self.server_port}"
        self.script, self.seen = [], []
        self.closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


def relay(exchange, **changes):
    reply = exchange.ask_gate(**changes)
    exchange.answer(reply.status_code, reply.content, reply.headers["content-type"])


def hang_up(exchange):
    exchange.close_connection = True


def lose_reply(exchange):
    exchange.ask_gate()
    hang_up(exchange)


def cut_reply_short(exchange):
    exchange.ask_gate()
    exchange.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n{")
    hang_up(exchange)


def bad_gateway(exchange):
    exchange.ask_gate()
    exchange.answer(502, b"<h1>Bad Gateway</h1>", "text/html")


def answer(*args, **headers):
    return lambda exchange: exchange.answer(*args, **headers)


def rewrite(change):
    """Answer 200 with the gate's reply, after `change(reply)` has given some fields new values."""

    def step(exchange):
        reply = exchange.ask_gate().json()
        exchange.answer(200, json.dumps(reply | change(reply)).encode())

    return step


def stall(start, drip):
    """Send `start`, then `drip` every 20 ms. It gives up long after a client should have."""

    def step(exchange):
        with suppress(OSError):
            exchange.wfile.write(start)
            for _ in range(_PATIENCE_S * 50):
                if exchange.server.closed.wait(0.02):
                    break
                exchange.wfile.write(drip)
        hang_up(exchange)

    return step
