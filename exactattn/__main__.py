"""The `exactattn` command."""

import sys


def main() -> None:
    try:
        from exactattn.cli import app
        from exactattn.cli.running import run
    except KeyboardInterrupt:
        sys.exit(130)
    run(app)


if __name__ == "__main__":
    main()
