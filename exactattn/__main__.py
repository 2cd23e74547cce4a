"""The `exactattn` command."""

import gc
import os
import sys
from contextlib import suppress

_IMPORT_FAILED = b'{"status": "internal-error", "error": "exactattn could not be imported", "queries": 0}\n'


def main() -> None:
    gc.set_threshold(200_000)  # imports and transcripts make millions of small objects, and little garbage
    try:
        from exactattn.cli import app
        from exactattn.cli.running import run
    except KeyboardInterrupt:
        sys.exit(130)
    except BaseException as error:  # nothing else of the package can be relied on here
        with suppress(OSError):
            os.write(2, f"exactattn: internal error: {error!a}; install exactattn again\n".encode())
        if "--json" in sys.argv:
            with suppress(OSError):
                os.write(1, _IMPORT_FAILED)
        sys.exit(70)
    run(app)


if __name__ == "__main__":
    main()
