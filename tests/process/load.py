"""Many requests at once."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2

ROOMY = {"daily_max_minor": 10**9}


def at_once(calls):
    """The results of calls that all start together."""
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


class Burst:
    def __init__(self):
        self.replies = []
        """Each reply, after the number of its request. Requests are numbered before being sent."""
        self.numbers = itertools.count()

    def wait_for(self, more):
        wanted, deadline_s = len(self.replies) + more, time.monotonic() + 60
        while len(self.replies) < wanted:
            assert time.monotonic() < deadline_s, "the gate stopped answering"
            time.sleep(0.002)

    def sent_after(self, number):
        return [reply for sent, reply in self.replies if sent > number]

    def receipts(self):
        return {reply.json()["receipt"] for _, reply in self.replies}


@contextmanager
def burst(ask, *, until_gate_dies=False):
    """Sixteen clients call `ask(number)` without pause for the length of the block."""
    running, over = Burst(), threading.Event()

    def loop():
        while not over.is_set():
            number = next(running.numbers)
            try:
                running.replies.append((number, ask(number)))
            except httpx2.TransportError:
                if until_gate_dies:
                    return
                raise

    with ThreadPoolExecutor(16) as threads:
        loops = [threads.submit(loop) for _ in range(16)]
        try:
            running.wait_for(50)
            yield running
        finally:
            over.set()
    for each in loops:
        each.result()
