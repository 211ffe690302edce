"""The `tolman` command, which is also `python -m tolman`."""

import sys

from tolman.packages import PACKAGES, hidden_by, require_unhidden


def main() -> None:
    try:
        require_unhidden()
    except ImportError as clash:
        print(f"Error: {clash}", file=sys.stderr)
        sys.exit(2)
    from controller import cli

    cli.main()


if __name__ == "__main__":
    if any(map(hidden_by, PACKAGES)):
        # `python -m` searches the working folder first. The installed command searches it last.
        sys.path.append(sys.path.pop(0))
    main()
