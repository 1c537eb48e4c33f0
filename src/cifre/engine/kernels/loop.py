"""The one loop that runs every program, and the helpers that take shares of its stages.

The leader offers each helper its share through a mailbox. After its own share it takes back any that nobody
has claimed, so it only ever waits for a helper that is really at work, and a busy machine costs nothing.
"""

from cifre.engine.atomics import (
    FLUSH_DENORMALS,
    acquire,
    call_kernel,
    compare_and_swap,
    float_mode,
    pause,
    release,
    set_float_mode,
    words_at,
    yield_core,
)
from cifre.engine.compiler import inline, kernel
from cifre.engine.vectors import Words

IDLE, BUSY = 0, 1
"""What a mailbox holds when it does not hold a share's address."""
PRESENT, MAILBOX = 8, 16
"""Words from a mailbox to the flag that says it has a helper, and to the next mailbox two cache lines on."""
PATIENCE = 200
"""Pauses before a waiting thread offers its core to others."""
LINGERING = 5000
"""Waits before a helper leaves once no run is on: about a millisecond, which bridges the gap between runs."""


@kernel
def lead(
    steps: int, plan: Words, stages: int, threads: int, mailboxes: Words, streams: Words, stream_count: int
) -> None:
    """`plan[stage, thread]` is the address of a share, or 0; `streams` holds (address, stride) pairs.

    The leader's own mailbox says whether a run is on.
    """
    mode = float_mode()
    set_float_mode(mode | FLUSH_DENORMALS)
    release(mailboxes, BUSY)
    for _ in range(steps):
        for stage in range(stages):
            _run_stage(plan + stage * threads, threads, mailboxes)
        for i in range(stream_count):
            streams[2 * i] += streams[2 * i + 1]
    release(mailboxes, IDLE)
    set_float_mode(mode)


@kernel
def assist(mailboxes: Words, thread: int) -> None:
    mode = float_mode()
    set_float_mode(mode | FLUSH_DENORMALS)
    mailbox, waited = mailboxes + thread * MAILBOX, 0
    while waited < LINGERING or acquire(mailboxes) == BUSY:
        share = acquire(mailbox)
        if share > BUSY and compare_and_swap(mailbox, share, BUSY):
            _run_share(share)
            release(mailbox, IDLE)
            waited = 0
        else:
            waited = _wait(waited)
    release(mailbox + PRESENT, 0)
    set_float_mode(mode)


@inline
def _run_stage(shares: Words, threads: int, mailboxes: Words) -> None:
    for thread in range(1, threads):
        if shares[thread]:
            release(mailboxes + thread * MAILBOX, shares[thread])
    _run_share(shares[0])
    for thread in range(1, threads):
        if shares[thread] and compare_and_swap(mailboxes + thread * MAILBOX, shares[thread], IDLE):
            _run_share(shares[thread])
    waited = 0
    for thread in range(1, threads):
        while shares[thread] and acquire(mailboxes + thread * MAILBOX) == BUSY:
            waited = _wait(waited)


@inline
def _run_share(address: int) -> None:
    """A share is a list of calls, each a kernel's address, its length and its arguments. A zero ends it."""
    call = words_at(address)
    while call[0]:
        call_kernel(call[0], call + 2)
        call = call + call[1]


@inline
def _wait(waited: int) -> int:
    if waited < PATIENCE:
        pause()
    else:
        yield_core()
    return waited + 1
