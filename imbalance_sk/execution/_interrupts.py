"""Let Ctrl-C through estimators that swallow it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def honouring_ctrl_c() -> Iterator[None]:
    """skorch and `MLPClassifier` answer Ctrl-C with a half-trained model; raise it again."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    raised = []

    def remember(number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except KeyboardInterrupt:
            raised.append(True)
            raise

    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if raised:
            raise KeyboardInterrupt
