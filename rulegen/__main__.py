"""The command as a process: its streams, its signals, and the message for an unexpected error."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from types import FrameType

FAILED = 2
# A shell reports a process that a signal ended as this plus the signal's number.
_SIGNALLED = 128
# Loading numba and polars makes many lasting objects. At Python's usual 700, the collector would
# look through them again and again for garbage.
_NEW_OBJECTS_PER_COLLECTION = 200_000


def main() -> None:
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    try:
        _open_streams()
        _unwind_on_signals()
        from rulegen.cli import main as commands

        commands.main()
    except KeyboardInterrupt:
        sys.exit(_SIGNALLED + signal.SIGINT)
    except SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust library is no Exception.
        if sys.flags.dev_mode:
            raise
        with suppress(OSError):
            print(f"Error: {_reason(error)}", file=sys.stderr)
        sys.exit(FAILED)
    finally:
        _drop_unwritable_output()
        # This spares the last collection, on the way out.
        gc.freeze()


def _open_streams() -> None:
    """A closed stream gets a stand-in, or the next file to be opened would take its number."""
    if sys.stdin is None:
        sys.stdin = open(os.devnull)  # noqa: SIM115
    if sys.stdout is None:
        # It is open for reading only, so that writing a result fails.
        sys.stdout = open(os.open(os.devnull, os.O_RDONLY), "w")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        # Under PYTHONUNBUFFERED, a write may take part of its bytes and report no error.
        sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)  # noqa: SIM115


def _unwind_on_signals() -> None:
    """Ending by an exception removes temporary files, which hold the user's rows."""

    def unwind(number: int, frame: FrameType | None) -> None:
        # A second signal must not cut short the tidying after the first.
        if not isinstance(sys.exception(), SystemExit):
            sys.exit(_SIGNALLED + number)

    for number in signal.Signals:
        # nohup has asked for SIGHUP to be ignored.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)


def _reason(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows or columns, or a larger machine."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename!r}." if error.filename else f"{error.strerror}."
    detail = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {detail}. PYTHONDEVMODE=1 shows where it happened."


def _drop_unwritable_output() -> None:
    """Close a stream that cannot be flushed, or Python retries at exit and changes the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


if __name__ == "__main__":
    main()
