"""The few lines with which a run ends."""

from collections.abc import Iterator
from decimal import Decimal

from spendgate import money
from spendgate_supervisor.control import Cause
from spendgate_supervisor.tally import Tally


def dollars(amount: Decimal) -> str:
    return f"{money.format_micros(money.major_to_micros(amount, round_up=True), 'USD')} USD"


def ending(name: str, status: str, exit_code: int, runtime_s: float, cause: Cause | None) -> str:
    why = f" {cause.message} ({cause.code})" if cause else ""
    return f"{name} {status} after {runtime_s:,.1f} s, exit code {exit_code}.{why}"


def usage(tally: Tally) -> Iterator[str]:
    if tally.calls:
        tokens = f"{tally.input_tokens:,} tokens in, {tally.output_tokens:,} out"
        cost = "not priced" if tally.cost_usd is None else dollars(tally.cost_usd)
        yield f"{_calls(tally.calls)}, {tokens}, {cost}."
    else:
        yield "No model call went through the gateway, so nothing was metered."
    for remark, count in tally.remarks.most_common(5):
        yield f"{_calls(count)} {remark}"


def _calls(count: int) -> str:
    return f"{count:,} model call{'' if count == 1 else 's'}"
