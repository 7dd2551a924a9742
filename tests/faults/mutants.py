"""`spendgate` with one safeguard taken out: python -m tests.faults.mutants NAME serve ..."""

import sys
from unittest.mock import patch


def no_lock():
    """The entries' primary key would refuse what the lock no longer does, so it goes too."""
    from sqlalchemy import Select

    patch.object(Select, "with_for_update", lambda query, **_: query).start()

    from policy_service.store import entries

    def overwrite(tx, rows):
        tx.insert(entries._entries, rows, replace=True)

    patch.object(entries, "append", overwrite).start()


def reply_before_commit():
    """Every second reply goes early, so that the others still show when a fault has struck.

    It is for SQLite, where the writer commits on the thread that answers.
    """
    from policy_service.gate.engine import channel
    from policy_service.gate.engine.batches import Committer

    run, send = Committer._run, channel.Channel.send

    def send_at_once(self, *message):
        send(self, *message)
        self._flush()

    def run_and_reply(committer, job, account):
        run(committer, job, account)
        if job.call_number % 2:
            job.answer(job.call_number, job.result, job.error)
            job.answer = lambda *_: None

    patch.object(channel.Channel, "send", send_at_once).start()
    patch.object(Committer, "_run", run_and_reply).start()


def no_replay():
    """It loads an account without the totals that were still unsaved."""
    from policy_service.store import backlog

    patch.object(backlog, "from_json", lambda _postings: []).start()


def no_clock_undo():
    """It keeps the offset of a step back when the clock returns."""
    from policy_service.rules.clock import Clock

    offset_at = Clock.offset_at

    def never_smaller(clock, wall_s, last_ledger_s):
        return max(clock.offset_s, offset_at(clock, wall_s, last_ledger_s))

    patch.object(Clock, "offset_at", never_smaller).start()


MUTANTS = {each.__name__: each for each in (no_lock, reply_before_commit, no_replay, no_clock_undo)}


def program(name):
    return [sys.executable, "-m", "tests.faults.mutants", name]


if __name__ == "__main__":
    MUTANTS[sys.argv.pop(1)]()

    from policy_service.cli.main import main

    main()
