#!/usr/bin/env python3
"""Write the table of API call names, by callback id, from the toolkit's own CUPTI headers."""

import argparse
import re
import subprocess
from pathlib import Path

SOURCE = "#include <cupti_driver_cbid.h>\n#include <cupti_runtime_cbid.h>\n"


def table(headers: str, domain: str) -> str:
    pattern = rf"CUPTI_{domain.upper()}_TRACE_CBID_(\w+)\s*=\s*(\d+)\b"
    names = {int(number): name for name, number in re.findall(pattern, headers)}
    size = next(number for number, name in names.items() if name == "SIZE")
    rows = "".join(f'    "{names.get(number, "INVALID")}",\n' for number in range(size))
    return f"constexpr std::array<const char*, {size}> k{domain}Calls = {{\n{rows}}};\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("compiler", nargs=argparse.REMAINDER, help="with its include flags")
    args = parser.parse_args()
    # The compiler finds the headers, so the table always matches what the code is built with.
    command = [*args.compiler, "-E", "-x", "c++", "-"]
    headers = subprocess.check_output(command, input=SOURCE, text=True)
    args.output.write_text(table(headers, "Driver") + table(headers, "Runtime"))


if __name__ == "__main__":
    main()
