"""Hands a command of ./dev to the module that implements it."""

import importlib
import signal
import subprocess
import sys
from pathlib import Path


def main() -> int:
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    command = importlib.import_module("scripts." + sys.argv[1].replace("-", "_"))
    try:
        return int(command.main(sys.argv[2:]))
    except subprocess.CalledProcessError as error:
        words = " ".join(map(str, error.cmd))
        print(f"dev: exit status {error.returncode} from: {words}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
