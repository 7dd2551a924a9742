"""A small application behind the transport, and raw clients for it."""

import asyncio
import http.client
import select
import socket
import threading
import time
from contextlib import suppress

from policy_service.api.transport.server import HttpServer
from policy_service.runtime import run_loop


class LoopWithoutReaders(asyncio.SelectorEventLoop):
    """Like the default loop of Windows, it cannot watch a socket for its caller."""

    def add_reader(self, *_):
        raise NotImplementedError

    remove_reader = add_reader


def _run_without_readers(coroutine):
    with asyncio.Runner(loop_factory=LoopWithoutReaders) as runner:
        runner.run(coroutine)


LOOPS = {"usual": run_loop, "no add_reader": _run_without_readers}


class Echo:
    """Answers with the request's body. With `?wait` it first waits for `proceed`."""

    def __init__(self):
        self.started, self.bodies, self.ended = [], [], []
        self.proceed = asyncio.Event()

    async def __call__(self, scope, receive, send):
        self.started.append(scope)
        try:
            if scope["query_string"] == b"wait":
                await self.proceed.wait()
            body, more = b"", True
            while more:
                message = await receive()
                if message["type"] == "http.disconnect":
                    return
                body, more = body + message["body"], message["more_body"]
            self.bodies.append(body)
            await self._answer(scope["path"], body, receive, send)
        finally:
            self.ended.append(scope)

    async def _answer(self, path, body, receive, send):
        start = {"type": "http.response.start", "status": 200}
        if path == "/endless":
            await send(start)
            gone = asyncio.ensure_future(receive())
            while not gone.done():
                await send({"type": "http.response.body", "body": bytes(65536), "more_body": True})
                await asyncio.sleep(0)
            return
        body = bytes(int(path[7:])) if path.startswith("/zeros/") else body
        await send(start | {"headers": [(b"content-length", b"%d" % len(body))]})
        await send({"type": "http.response.body", "body": body})


class Served:
    def __init__(self, loop="usual", tls=None):
        self.app, self._until = Echo(), asyncio.Event()
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16384)
        self.address = self.listener.getsockname()
        self.server = HttpServer(
            self.app, [(self.listener, tls)], lambda path: path.endswith(b"/freeze")
        )
        self._ready = threading.Event()
        self.thread = threading.Thread(target=LOOPS[loop], args=[self._serve()])

    async def _serve(self):
        self.call = asyncio.get_running_loop().call_soon_threadsafe
        await self.server.serve(self._until, self._ready.set)

    def __enter__(self):
        self.thread.start()
        assert self._ready.wait(10)
        return self

    def __exit__(self, *_):
        with suppress(RuntimeError):  # The test has already ended the loop.
            self.proceed()
            self.end()
        self.thread.join()

    def proceed(self):
        self.call(self.app.proceed.set)

    def end(self):
        self.call(self._until.set)

    def connect(self):
        wire = socket.socket()
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wire.settimeout(10)
        wire.connect(self.address)
        return wire

    def await_connections(self, count):
        wait_until(lambda: len(self.server.connections) == count)


def request(target="/", body=b"", *headers, method="POST"):
    lines = [f"{method} {target} HTTP/1.1", "host: gate", *headers, f"content-length: {len(body)}"]
    return "\r\n".join([*lines, "", ""]).encode() + body


def reply(wire):
    """The next reply, with its content in `body`. It must be the only one on its way."""
    answer = http.client.HTTPResponse(wire)
    answer.begin()
    answer.body = answer.read()
    return answer


def rest(wire):
    """All that arrives until the server closes the connection."""
    with wire.makefile("rb") as stream:
        return stream.read()


def is_closed(wire):
    with suppress(ConnectionError):
        while select.select([wire], [], [], 0.02)[0]:
            if not wire.recv(65536):
                return True
        return False
    return True


def wait_until(condition):
    deadline_s = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.002)
