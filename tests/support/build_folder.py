"""Where things are in a build folder."""

import functools
import os
import re
import subprocess
from pathlib import Path

from scripts.common import ROOT
from tests.support.environment import Environment, clean_variables


class BuildFolder:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder or Path(os.environ.get("GPUTAPE_BUILD") or ROOT / "build")).resolve()
        self.gputape = self.folder / "tools" / "gputape"
        self.libtrace = self.folder / "inject" / "libtrace.so"
        self.simulator = self.folder / "tests" / "simulator"

    def program(self, name: str) -> Path:
        return self.folder / "tests" / "programs" / name

    def example(self, name: str) -> Path:
        return self.folder / "examples" / name

    @functools.cached_property
    def sanitizer_runtime(self) -> Path | None:
        """libasan or libtsan, in a sanitized build."""
        command = ["ldd", str(self.simulator / "libcuda.so.1")]
        libraries = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        found = re.search(r"lib[at]san\.so\S* => (/\S+)", libraries)
        return Path(found[1]) if found else None

    def host_environment(self, folder: Path) -> Environment:
        """This machine as it is, made able to load the libraries of this build."""
        host = Environment(clean_variables(), folder)
        if self.sanitizer_runtime is None:
            return host
        # The runtime looks for __cxa_throw only at start-up, and Python has no C++ library.
        host = host.with_preload(self.sanitizer_runtime).with_preload(Path("libstdc++.so.6"))
        return host.with_variables(
            # Python, the shell and the driver leak by design, and the runtime is in all of them.
            # Fatal signals are left alone so that a job that crashes ends as it would untraced.
            ASAN_OPTIONS="detect_leaks=0:protect_shadow_gap=0:handle_segv=0",
            UBSAN_OPTIONS="halt_on_error=1:print_stacktrace=1",
            # By default every process sleeps for a second at its exit.
            TSAN_OPTIONS="halt_on_error=1:die_after_fork=0:handle_segv=0:atexit_sleep_ms=20:"
            f"suppressions='{Path(__file__).with_name('tsan_suppressions.txt')}'",
        )
