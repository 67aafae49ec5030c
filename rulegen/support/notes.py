"""Notes: what a user should know about work that succeeded."""

import logging


def log_note(note: object, **extra: object) -> None:
    """The command prints it, and a program gets a warning from the logger "rulegen".

    A handler finds each of `extra` as an attribute of the record.
    """
    logging.getLogger("rulegen").warning("Note: %s", note, extra=extra)
