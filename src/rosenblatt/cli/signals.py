"""Ctrl-C and SIGTERM as exceptions, so that half-written files go and checkpoints are kept."""

import _thread
import signal
import sys
import threading
from types import FrameType


def _again_soon(number: int) -> None:
    timer = threading.Timer(0.02, _thread.interrupt_main, [number])
    timer.daemon = True
    timer.start()


class _Signalled(KeyboardInterrupt):
    is_heard = False

    def __del__(self) -> None:
        if not self.is_heard:  # some library has swallowed it
            _again_soon(*self.args)


def _handle(number: int, frame: FrameType | None) -> None:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if frame is None:
        raise _Signalled(number)
    _again_soon(number)  # an import may turn the exception into another


def listen() -> None:
    # One that is raised in a callback from C is printed and dropped, and so comes again.
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if lost.exc_type is _Signalled else report(lost)
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as a shell sets it for a background job
            signal.signal(number, _handle)


def exit_code(stop: KeyboardInterrupt) -> int:
    if not isinstance(stop, _Signalled):
        return 128 + signal.SIGINT
    stop.is_heard = True
    return 128 + int(stop.args[0])
