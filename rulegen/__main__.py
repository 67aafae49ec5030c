"""The command's first moments, in which Ctrl-C must end it as quietly as later on."""

import sys


def main() -> None:
    try:
        from rulegen.cli import main as commands

        commands.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
