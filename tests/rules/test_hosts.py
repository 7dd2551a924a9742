import httpx2
import pytest

from policy_service.policies.domains import normalize_allowed_entry
from policy_service.rules.domains import DomainList
from spendgate.hosts import DEFAULT_PORTS, parse_url
from tests.support.shared import public_json


def test_no_public_vector_gives_a_wrong_host():
    cases = [case for case in public_json("vectors/urltestdata.json") if isinstance(case, dict)]
    accepted = 0
    for case in cases:
        try:
            target = parse_url(case["input"])
        except ValueError:
            continue
        accepted += 1
        assert not case.get("failure"), case
        assert target.host == case["hostname"].removesuffix("."), case
        assert target.port == int(case["port"] or DEFAULT_PORTS[target.scheme]), case
    assert accepted >= 74


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("HTTPS://API.Example.com./a", "api.example.com"),
        ("https://bücher.example/", "xn--bcher-kva.example"),
        ("https://faß.example/", "xn--fa-hia.example"),
        ("https://good。example/", "good.example"),
        ("https://a.example?next=\\@b.example", "a.example"),
        ("https://a.example#@b.example", "a.example"),
        ("https://a.example/@b.example", "a.example"),
    ],
)
def test_the_host_is_the_one_that_an_http_client_would_call(url, host):
    assert parse_url(url).host == host
    assert httpx2.URL(url).raw_host.decode().removesuffix(".") == host


@pytest.mark.parametrize(
    "url",
    [
        "https://good.example\\@other.example/",
        "https://good.example@other.example/",
        "https://g%6Fod.example/",
        "http://0xc0.0.2.1/",
        "http://3221225985/",
        "http://127.1/",
        "https:good.example",
        "https:///good.example",
        "https://go\tod.example/",
        "https://a..good.example/",
        "https://.good.example/",
        "https://*.example/",
        "https://good.example../",
        "https://good.example:0/",
        "https://good.example:65536/",
        "https://good.example:+1/",
        "https://good.example\N{FULLWIDTH SOLIDUS}other.example/",
        "http\N{LATIN SMALL LETTER LONG S}://good.example/",
        "ftp://good.example/",
        "https://good.example/\ud800",
    ],
)
def test_a_url_that_parsers_read_differently_is_refused(url):
    with pytest.raises(ValueError):
        parse_url(url)


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        (
            " HTTPS://Shop.Example./ ",
            ["shop.example:443", "shop.example:8"],
            ["a.shop.example:443"],
        ),
        ("shop.example:8443", ["shop.example:8443"], ["shop.example:443"]),
        (
            "*.shop.example",
            ["a.shop.example:443", "a.b.shop.example:1"],
            ["shop.example:443", "ashop.example:443", "a.shop.example.other.example:443"],
        ),
        ("*.shop.example:8", ["a.shop.example:8"], ["a.shop.example:443"]),
        ("http://shop.example", ["shop.example:80", "shop.example:443"], ["other.example:80"]),
        ("[::1]:8", ["[::1]:8"], ["[::1]:9", "[::2]:8"]),
        ("bücher.example", ["xn--bcher-kva.example:443"], ["bucher.example:443"]),
    ],
)
def test_what_an_entry_covers(entry, covered, not_covered):
    normal = normalize_allowed_entry(entry)
    assert normalize_allowed_entry(normal) == normal
    for place in covered + not_covered:
        host, _, port = place.rpartition(":")
        assert DomainList([normal]).covers(host, int(port)) == (place in covered), place


@pytest.mark.parametrize(
    "entry",
    ["", "*.com", "*.co.uk", "http://*.github.io", "a.*.example", "*a.example", "*.1.2.3.4", "a/b"],
)
def test_a_dangerous_or_malformed_entry_is_refused(entry):
    with pytest.raises(ValueError):
        normalize_allowed_entry(entry)
