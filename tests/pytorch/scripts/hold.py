"""Lets a test act at an exact point of a script, however fast the machine is."""

import os
import sys


def until_released():
    """Says that it is held, and waits for a byte on standard input."""
    print("held", flush=True)
    os.read(sys.stdin.fileno(), 1)
