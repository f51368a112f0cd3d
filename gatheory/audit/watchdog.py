"""Interrupt an operator that never returns, such as a rejection sampler on all-zero fitness."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Processor time, not wall time: a busy machine must not change a verdict.
SECONDS_PER_CALL = 10.0


class Hang(BaseException):
    """A call used up its time. Not an `Exception`, so that the operator cannot swallow it."""


@contextmanager
def watchdog() -> Iterator[Callable[[], object]]:
    """Yield a function that restarts the clock. Signals need Unix and the main thread."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield lambda: None
        return

    def interrupt(*_: object) -> None:
        raise Hang(f"a call did not return within {SECONDS_PER_CALL:g} s of processor time")

    handler = signal.signal(signal.SIGVTALRM, interrupt)
    timer = signal.getitimer(signal.ITIMER_VIRTUAL)
    try:
        yield lambda: signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_PER_CALL)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
