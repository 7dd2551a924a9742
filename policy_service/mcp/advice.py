"""What a model is told to do after a decision or an error."""

from policy_service.gate.refusals import Refusal
from spendgate import GateUnavailable, InvalidInput, RequestRefused
from spendgate.models import SpendReply

_MOST_FAULTS = 20
_TIME = "%Y-%m-%d %H:%M:%S UTC"


def on_decision(reply: SpendReply) -> str:
    if reply.decision == "allow":
        return (
            f"Allowed. You may make this one payment of {reply.amount} {reply.currency} to "
            f"{reply.domain}, before {reply.expires_at:{_TIME}}. Ask again for any other."
        )
    why = " ".join(f"{reason.message} ({reason.code})" for reason in reply.reasons)
    if [reason.code for reason in reply.reasons] == ["approval_required"]:
        outlook = f"Ask the user to approve {reply.approval_id}, and only then ask again."
    elif reply.retry_at is None:
        outlook = "Waiting will not help, so do not ask again; tell the user."
    else:
        outlook = f"Waiting may help: do not ask again before {reply.retry_at:{_TIME}}."
    return f"Denied. Do not pay. {why} {outlook}"


def on_error(error: Exception, *, spender: bool, changes: bool) -> str:
    """`changes` says whether the call would have recorded something."""
    cause, status = str(error), None
    match error:
        case InvalidInput():
            cause, status = str(InvalidInput(*error.faults[:_MOST_FAULTS])), 422
        case Refusal() | RequestRefused():
            cause, status = f"{error} ({error.code})", error.status
        case GateUnavailable():
            status = 503

    match status:
        case 400 | 404 | 409 | 413 | 422:
            outlook = "Nothing was done. Waiting will not help; mend the call."
        case 401 | 403:
            outlook = "Nothing was done. Waiting will not help; tell the user."
        case 429:
            outlook = "Waiting lifts this limit, but may not help with the denial; tell the user."
        case 503:
            outlook = "Waiting may help: try again in a minute, then tell the user."
            if changes and not spender:
                outlook = f"The change is not confirmed; check before relying on it. {outlook}"
        case _:
            outlook = "Waiting will not help; tell the user."
    opening = "Error. Do not pay." if spender else "Error."
    return f"{opening} {cause.removesuffix('.')}. {outlook}"
