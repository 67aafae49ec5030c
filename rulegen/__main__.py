"""The command's first moments, in which Ctrl-C must end it as quietly as later on."""

import gc
import sys


def main() -> None:
    # Imports make many objects that last, and collecting among them slows a short command.
    gc.set_threshold(100_000)
    try:
        from rulegen.cli import main as commands

        commands.main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
