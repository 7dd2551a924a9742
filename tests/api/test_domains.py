from hashlib import sha256

import pytest

from tests.api.checks import blamed, budget, claims_of, ok

UNLISTED, INSECURE = ["domain_not_allowed"], ["insecure_url"]

VERDICTS = {
    "api.shop.example": {
        "https://api.shop.example": [],
        "HTTPS://API.Shop.Example./a?b#c": [],
        "https://api.shop.example:8443/": [],
        "https://api.shop.example/@other.example": [],
        "http://api.shop.example/": INSECURE,
        "http://api.shop.example:443/": INSECURE,
        "https://api.shop.example.other.example/": UNLISTED,
        "https://xapi.shop.example/": UNLISTED,
        "https://x.api.shop.example/": UNLISTED,
        "https://shop.example/": UNLISTED,
        "https://api-shop.example/": UNLISTED,
        "https://other.example/api.shop.example": UNLISTED,
        "https://other.example?@api.shop.example": UNLISTED,
        "https://other.example#@api.shop.example": UNLISTED,
        "https://\N{CYRILLIC SMALL LETTER A}pi.shop.example/": UNLISTED,
    },
    "shop.example:8443": {
        "https://shop.example:8443/": [],
        "https://shop.example/": UNLISTED,
        "https://shop.example:844/": UNLISTED,
    },
    "shop.example:443": {"https://shop.example/": [], "https://shop.example:444/": UNLISTED},
    "*.shop.example": {
        "https://a.shop.example/": [],
        "https://a.b.shop.example:1/": [],
        "https://shop.example/": UNLISTED,
        "https://ashop.example/": UNLISTED,
        "https://a.shop.example.other.example/": UNLISTED,
    },
    "*": {
        "https://any.example/": [],
        "http://localhost:3000/": [],
        "http://127.0.0.1/": [],
        "http://[::1]/": [],
        "http://any.example/": INSECURE,
        "http://localhost.other.example/": INSECURE,
        "http://127.0.0.1.other.example/": INSECURE,
    },
    "http://shop.example": {
        "http://shop.example/": [],
        "https://shop.example/": [],
        "http://localhost/": UNLISTED,
        "http://other.example/": UNLISTED + INSECURE,
    },
    "bücher.example": {
        "https://xn--bcher-kva.example/": [],
        "https://BÜCHER.example/": [],
        "https://bucher.example/": UNLISTED,
    },
    "[2001:db8::1]": {"https://[2001:DB8:0::1]/": [], "https://[2001:db8::2]/": UNLISTED},
}


@pytest.mark.parametrize("entry", VERDICTS)
def test_an_entry_allows_its_own_hosts_and_no_others(account, entry):
    agent = account.agent(allowed_domains=[entry])
    assert {url: agent.codes(url=url, amount="0.01") for url in VERDICTS[entry]} == VERDICTS[entry]


def test_an_empty_list_allows_nothing(account):
    assert account.agent(allowed_domains=[]).codes() == UNLISTED


def test_a_url_that_parsers_could_read_differently_is_refused(account):
    agent = account.agent(allowed_domains=["*"])
    size = account.size()
    for url in [
        "https://api.shop.example@other.example/",
        "https://api.shop.example:443@other.example/",
        "https://other.example@api.shop.example/",
        "https://api.shop.example\\@other.example/",
        "https://api.shop.example\\.other.example/",
        "https://api.shop.example%2f.other.example/",
        "https://api.shop.example\N{FULLWIDTH SOLIDUS}.other.example/",
        "https://%61pi.shop.example/",
        "https://api.shop\t.example/",
        "https://api.shop.example\x00.other.example/",
        "https://api..shop.example/",
        "https://*.shop.example/",
        "https:api.shop.example",
        "https:///api.shop.example",
        "//api.shop.example/",
        "api.shop.example",
        "ftp://api.shop.example/",
        "https://0xc0.0.2.1/",
        "https://3221225985/",
        "https://api.shop.example:0/",
        "https://api.shop.example:65536/",
    ]:
        assert blamed(agent.ask(url=url)) == ["url"], url
    for domain in ["api.shop.example@other.example", "other.example/api.shop.example", "*"]:
        assert blamed(agent.ask(url=None, domain=domain)) == ["domain"], domain
    assert blamed(agent.ask(domain="api.example.com")) == ["url"]
    assert account.size() == size


def test_entries_are_normalised(account):
    typed = [
        " API.Example.com. ",
        "https://api.example.com/",
        "HTTP://a.example:80/",
        "*.Bü.example",
    ]
    assert budget(account.agent(allowed_domains=typed))["policy"]["allowed_domains"] == [
        "api.example.com",
        "http://a.example:80",
        "*.xn--b-eha.example",
    ]


def test_an_entry_that_would_mislead_is_refused_by_its_position(account, agent):
    for entry in [
        "",
        "shop.example/api",
        "https://shop.example/?a",
        "*.com",
        "*.co.uk",
        "*.github.io",
        "http://*.COM.:80",
        "*shop.example",
        "api.*.example",
        "*.192.0.2.1",
        "user@shop.example",
        "a.example, b.example",
        "ftp://shop.example",
        7,
    ]:
        change = {"allowed_domains": ["fine.example", entry]}
        reply = account.call("PATCH", f"/v1/credentials/{agent.id}/policy", json=change)
        assert blamed(reply) == ["allowed_domains.1"], entry


@pytest.mark.parametrize(
    ("place", "unusual"),
    [
        ({"domain": " API.example.com "}, {}),
        ({"domain": "api.example.com:8443"}, {"port": 8443}),
        ({"url": "https://api.example.com:443/a?b"}, {}),
        ({"url": "http://api.example.com/"}, {"scheme": "http", "port": 80}),
    ],
)
def test_a_receipt_states_the_place_that_was_judged(account, place, unusual):
    agent = account.agent(allowed_domains=["http://api.example.com"])
    claims = claims_of(ok(agent.ask(**{"url": None, **place}))["receipt"])
    assert claims["domain"] == "api.example.com"
    assert {name: claims[name] for name in ("scheme", "port") if name in claims} == unusual
    digest = sha256(place["url"].encode()).hexdigest() if "url" in place else None
    assert claims["url_sha256"] == digest
