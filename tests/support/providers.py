"""A stand-in for OpenAI and Anthropic on a loopback port."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

CUT = object()
"""In a stream: drop the connection here."""


class Asked(NamedTuple):
    path: str
    headers: dict
    body: dict


def chat(prompt=10, completion=5, tool=None, model="stand-in", **details):
    message = {"role": "assistant", "content": None if tool else "Hello"}
    if tool:
        function = {"name": tool[0], "arguments": tool[1]}
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
    usage = {"prompt_tokens": prompt, "completion_tokens": completion}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if tool else "stop"}
        ],
        "usage": usage | {"total_tokens": prompt + completion, "prompt_tokens_details": details},
    }


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def chat_stream(prompt=10, completion=5):
    """The text, the finish, the usage and the end."""
    usage = {"prompt_tokens": prompt, "completion_tokens": completion}
    return [
        event({"choices": [{"index": 0, "delta": {"content": "Hello"}}]}),
        event({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
        event({"choices": [], "usage": usage}),
        b"data: [DONE]\n\n",
    ]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): text for name, text in self.headers.items()}
        asked = Asked(self.path, headers, json.loads(content or "{}"))
        self.server.asked.append(asked)
        answer = self.server.answer
        answer = answer(asked) if callable(answer) else answer
        status, answer, *more = answer if isinstance(answer, tuple) else (200, answer)
        self.send_response(status)
        for name, text in more:
            self.send_header(name, text)
        with suppress(ConnectionError):
            self._whole(answer) if isinstance(answer, dict) else self._stream(answer)

    do_GET = do_POST  # noqa: N815

    def _whole(self, answer):
        content = json.dumps(answer).encode()
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, parts):
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for part in parts:
            if part is CUT:
                self.close_connection = True
                return
            if isinstance(part, threading.Event):
                assert part.wait(30)
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """`answer` is a JSON object, a list of a stream's parts, (status, either, *headers), or a
    function from `Asked` to one of those. A stream waits at a part that is an `Event`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.variables = {"OPENAI_BASE_URL": f"{self.url}/v1", "ANTHROPIC_BASE_URL": self.url}
        self.variables |= dict.fromkeys(
            ("OPENAI_API_BASE", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"), ""
        )
        self.asked, self.answer = [], chat()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
