"""A replay's packed memory answers as the plain one would."""

import random

from policy_service.audit import packed
from policy_service.audit.replay import Replay
from policy_service.rules.outcomes import Outcome, Outcomes
from policy_service.rules.totals import REPEATS
from policy_service.rules.windows import DAY_S
from tests.audit.by_hand import NOON_S, allow, deny, opened


def test_outcomes():
    chance, plain, small = random.Random(1), Outcomes(), packed.PackedOutcomes()
    for _ in range(2000):
        seq = chance.randrange(3000)
        change = chance.choice(
            [
                {"released_micros": chance.choice([0, 1, 10**18])},
                {"settled_seq": seq + 1, "paid": chance.random() < 0.5},
            ]
        )
        for outcomes in (plain, small):
            outcomes.add(seq, outcomes.of(seq)._replace(**change))
    assert all(small.of(seq) == plain.of(seq) for seq in range(-5, 9000))
    assert small.of(10**30) == Outcome()


def test_seen_texts():
    chance, plain, small = random.Random(2), set(), packed.SeenTexts()
    for _ in range(30_000):
        text = str(chance.randrange(30_000))
        assert small.add(text) == (text not in plain)
        plain.add(text)


def test_a_purchase_is_forgotten_only_once_no_brake_can_count_it(monkeypatch):
    monkeypatch.setattr(packed, "_TIDY_EVERY", 1)
    last_s = NOON_S + 31 * DAY_S
    ledger = opened(repeat_brake={"count": 1, "window": "31d"}).then(
        allow(),
        allow(last_s, amount="0.50"),
        deny("repeat_limit_exceeded", iat=last_s, retry_at=last_s + 60),
        allow(last_s + 2 * DAY_S, amount="0.25"),
    )
    replay = Replay(ledger.trusted)
    list(replay.entries(map(str.encode, ledger.entries)))
    assert [scope[-4:] for scope in replay.state.totals if REPEATS in scope] == ["0.50", "0.25"]
