"""A local model that never finishes: it answers every request with a call of one tool."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_MOST_CALLS = 12  # so that a stop which fails also ends


class _Exchange(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not asked.get("tools") or model.calls >= _MOST_CALLS:
            return self.send_error(400)
        model.calls += 1
        model.on_call(model.calls)
        call_id, arguments = f"call_{model.calls}", json.dumps(model.arguments(model.calls))
        reply = _messages if "/messages" in self.path else _chat
        self.send_response(200)
        kind = "text/event-stream" if asked.get("stream") else "application/json"
        self.send_header("content-type", kind)
        self.end_headers()
        return self.wfile.write(reply(asked, call_id, arguments).encode())

    def do_CONNECT(self):
        """Named as a proxy, it passes nothing on."""
        self.server.hosts_asked_for.append(self.path)
        self.send_error(403)

    def log_message(self, *_):
        pass


def _chat(asked, call_id, arguments):
    function = {"name": asked["tools"][0]["function"]["name"], "arguments": arguments}
    call = {"index": 0, "id": call_id, "type": "function", "function": function}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    part = "delta" if asked.get("stream") else "message"
    choice = {"index": 0, "finish_reason": "tool_calls", part: message}
    body = json.dumps({"id": call_id, "created": 0, "model": "stand-in", "choices": [choice]})
    return f"data: {body}\n\ndata: [DONE]\n\n" if asked.get("stream") else body


def _messages(asked, call_id, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "content": []}
    block = {"type": "tool_use", "id": call_id, "name": "mcp__local__search", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": arguments}
    events = [
        {"type": "message_start", "message": message | {"model": asked["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


class LoopingModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.hosts_asked_for = 0, []
        self.arguments = lambda number: {"query": f"page {number}"}
        self.on_call = lambda number: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
