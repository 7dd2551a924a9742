"""Templates, and how they write amounts, times and other people's text."""

from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from markupsafe import Markup

from policy_service.console import chart
from policy_service.console.policy_form import limit_rows
from policy_service.escaping import escaped
from policy_service.gate.operations import OPERATIONS
from policy_service.policies.fields import FIELDS, SECTIONS
from policy_service.policies.words import differences, rules_in_words
from spendgate.models import Usage
from spendgate.money import format_micros

if TYPE_CHECKING:
    from jinja2 import Environment

_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£"}


def render(template: str, **content: Any) -> str:
    return _templates().get_template(template).render(content)


@cache
def _templates() -> "Environment":
    import jinja2  # It loads late, because most gates start more often than a page is opened.

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "money": money,
        "time": _time,
        "text": _text,
        "words": lambda code: str(code).replace("_", " ").capitalize(),
        "number": "{:,}".format,
        "duration": lambda seconds: str(timedelta(seconds=seconds)),
        "percent_used": _percent_used,
    }
    templates.globals |= {
        # Templates look operations up by name, as in `visit.may(op.freeze_account)`.
        "op": OPERATIONS,
        "chart_of": chart.chart_of,
        "differences": differences,
        "limit_rows": limit_rows,
        "policy_fields": FIELDS.values(),
        "policy_sections": SECTIONS,
        "rules_in_words": rules_in_words,
        "with_query": _with_query,
    }
    return templates


def money(amount: str | int | None, currency: str | None) -> str:
    """The amount with its currency, never rounded. An int is a number of micros."""
    if amount is None or currency is None:
        return "Not valued"
    whole, point, fraction = (
        format_micros(amount, currency) if isinstance(amount, int) else amount
    ).partition(".")
    digits = f"{int(whole):,}{point}{fraction}"
    return f"{_SYMBOLS[currency]}{digits}" if currency in _SYMBOLS else f"{digits} {currency}"


def _time(moment: datetime) -> Markup:
    """A time element in UTC, which the page's script converts to the reader's zone."""
    shown = f"{moment:%b} {moment.day}, {moment:%H:%M:%S} UTC"
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), shown)


def _text(written: str | None) -> Markup:
    """An agent's or seller's text, escaped so that it cannot be markup or reorder the page."""
    return Markup("<bdi>{}</bdi>").format(escaped(written or ""))


def _percent_used(usage: Usage) -> int:
    pairs = (usage.spent, usage.max), (usage.count, usage.max_count)
    limited = [(Decimal(used), Decimal(most)) for used, most in pairs if most is not None]
    shares = [100 * used / most if most else 100 for used, most in limited]
    return min(100, int(max(shares)))


def _with_query(query: dict[str, str], **changes: object) -> str:
    return "?" + urlencode({name: v for name, v in (query | changes).items() if v is not None})
