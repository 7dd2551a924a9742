"""The two guarded clients with the same manners, so that one test serves both."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import requests
from x402 import x402Client, x402ClientSync
from x402.http import x402HTTPClient, x402HTTPClientSync
from x402.http.clients import httpx as paying_httpx
from x402.http.clients import requests as paying_requests

from spendgate import AsyncGate, Gate
from spendgate.x402 import guarded_httpx, guarded_requests


class WithRequests:
    Payer, HttpPayer, Gate = x402ClientSync, x402HTTPClientSync, Gate
    PaymentError = paying_requests.PaymentError
    guarded = staticmethod(guarded_requests)
    unguarded = staticmethod(paying_requests.x402_requests)

    def finish(self, result):
        return result

    def close(self, client):
        client.close()

    def buy(self, client, url, body=None, **options):
        return client.request("POST" if body else "GET", url, data=body, **options)

    def buy_at_once(self, client, urls):
        with ThreadPoolExecutor(len(urls)) as threads:
            started = [threads.submit(client.get, url) for url in urls]
        return [each.exception() or each.result() for each in started]

    def prepared(self, client, url):
        request = requests.Request("GET", url).prepare()
        return lambda: client.send(request)


class WithHttpx:
    Payer, HttpPayer, Gate = x402Client, x402HTTPClient, AsyncGate
    PaymentError = paying_httpx.PaymentError
    guarded = staticmethod(guarded_httpx)
    unguarded = staticmethod(paying_httpx.x402HttpxClient)

    def __init__(self, runner):
        self.finish = runner.run

    def close(self, client):
        self.finish(client.aclose())

    def buy(self, client, url, body=None, **options):
        method = "POST" if body else "GET"
        options["follow_redirects"] = True
        return self.finish(client.request(method, url, content=body, **options))

    def buy_at_once(self, client, urls):
        async def everything():
            purchases = [client.get(url, timeout=60) for url in urls]
            return await asyncio.gather(*purchases, return_exceptions=True)

        return self.finish(everything())

    def prepared(self, client, url):
        request = client.build_request("GET", url)
        return lambda: self.finish(client.send(request, follow_redirects=True))
