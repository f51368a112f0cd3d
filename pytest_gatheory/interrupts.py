"""Take Ctrl-C between steps. Within Matplotlib it may land in a finaliser, which swallows it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], None]]:
    """Hold back Ctrl-C until the function that this yields is called, or the block ends."""
    pressed: list[int] = []

    def checkpoint() -> None:
        if pressed:
            raise KeyboardInterrupt

    with ExitStack() as stack:
        usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if usual and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
            stack.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        yield checkpoint
    checkpoint()
