import random
from datetime import datetime

import pytest

from policy_service.rules.totals import Series
from policy_service.rules.windows import DAY_S, HOUR_S, Period, Rolling

START_S = 1_800_000_000
LENGTHS_S = [60, 61, 600, 3599, HOUR_S, 3601, DAY_S, 31 * DAY_S]


@pytest.mark.parametrize("seed", range(5))
def test_windows_are_never_too_short_and_survive_saving(seed):
    rng = random.Random(seed)
    series, saved, spends, now_s = Series(), {}, [], START_S
    for _ in range(400):
        now_s += rng.choice([0, 1, 1, 7, 59, 60, 900, HOUR_S, rng.choice([1, DAY_S, 9 * DAY_S])])
        spends.append((now_s, rng.randrange(1, 10**18)))
        series.add(*spends[-1])
        if rng.random() < 0.5:
            marks, dropped_s = series.take_changes()
            saved |= {mark[0]: mark for mark in marks}
            for at_s in dropped_s:
                saved.pop(at_s, None)
            if rng.random() < 0.3:
                series = Series(sorted(saved.values()))
        assert series.since(0) == (sum(micros for _, micros in spends), len(spends))
        for length_s in LENGTHS_S:
            window = Rolling(length_s)
            counted = [spend for spend in spends if window.forgets_at_s(spend[0], {}) > now_s]
            totals = series.since(window.start_s(now_s, {}))
            assert totals == (sum(micros for _, micros in counted), len(counted))
            held_s = window.forgets_at_s(now_s, {}) - now_s
            assert length_s + 1 <= held_s <= length_s + min(60, length_s / 60)


def test_a_series_stays_small_however_long_it_runs():
    series = Series()
    for at_s in range(START_S, START_S + 40 * DAY_S, 20):
        series.add(at_s, 1)
    marks, _ = series.take_changes()
    assert len(marks) < 33 * 24 * 60
    assert series.since(0)[1] == 40 * DAY_S // 20


@pytest.mark.parametrize("step_s", [0, 1])
def test_a_total_may_outgrow_64_bits(step_s):
    series = Series()
    for number in range(5):
        series.add(START_S + number * step_s, 2**62)
    for each in (series, Series(series.marks())):
        assert each.since(0) == (5 * 2**62, 5)
        each.take_back(START_S, 1, events=0)
        assert each.since(0) == (5 * 2**62 - 1, 5)


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("day Asia/Tokyo", "2027-01-02T00:00+09:00", "2027-01-03T00:00+09:00"),
        ("day Asia/Kathmandu", "2027-01-02T00:00+05:45", "2027-01-03T00:00+05:45"),
        ("day America/New_York", "2026-03-08T00:00-05:00", "2026-03-09T00:00-04:00"),
        ("day America/New_York", "2026-11-01T00:00-04:00", "2026-11-02T00:00-05:00"),
        # Havana skips its midnight in spring and has two in autumn.
        ("day America/Havana", "2026-03-08T01:00-04:00", "2026-03-09T00:00-04:00"),
        ("day America/Havana", "2026-11-01T00:00-04:00", "2026-11-02T00:00-05:00"),
    ],
)
def test_calendar_periods(name, start, end):
    bounds_s = [int(datetime.fromisoformat(moment).timestamp()) for moment in (start, end)]
    for now_s in (bounds_s[0], bounds_s[0] + 5400, bounds_s[1] - 1):
        assert Period(name).bounds_s(now_s) == bounds_s
    assert Period(name).bounds_s(bounds_s[1])[0] == bounds_s[1]
