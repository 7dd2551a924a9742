"""`spendgate` with one safeguard taken out: python -m tests.faults.mutants NAME serve ..."""

import sys
from dataclasses import replace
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
    from policy_service.gate import sequencer
    from policy_service.gate.batches import Settler

    commit, answer = Settler._commit, sequencer._answer

    def answer_once(job):
        if not job.reply.done():
            answer(job)

    def commit_after_replying(settler, batch, wait, _before_sync):
        def reply():
            for job in batch:
                if job.result is not None:
                    job.reply.get_loop().call_soon_threadsafe(answer_once, replace(job))

        return commit(settler, batch, wait, reply)

    patch.object(sequencer, "_answer", answer_once).start()
    patch.object(Settler, "_commit", commit_after_replying).start()


MUTANTS = {each.__name__: each for each in (no_lock, reply_before_commit)}


def program(name):
    return [sys.executable, "-m", "tests.faults.mutants", name]


if __name__ == "__main__":
    MUTANTS[sys.argv.pop(1)]()

    from policy_service.cli.main import main

    main()
