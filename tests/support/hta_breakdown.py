"""usage: hta_breakdown.py OUT.json TRACE...

Writes HolisticTraceAnalysis's temporal breakdown and overlap, a row for each rank, and prints how
long loading and the breakdown took. A program of its own, because HTA forks, reads its switches
from the environment and logs to standard output.
"""

import json
import sys
import time
from pathlib import Path

from hta.trace_analysis import TraceAnalysis


def main(output: str, *traces: str) -> None:
    began = time.monotonic()
    # Given a list of files, HTA finds each one's rank as it does for a user's folder.
    analysis = TraceAnalysis(trace_files=list(traces), trace_dir="/")
    breakdown = analysis.get_temporal_breakdown(visualize=False)
    print(json.dumps({"seconds": time.monotonic() - began}))
    overlap = analysis.get_comm_comp_overlap(visualize=False)
    breakdown["overlap"] = overlap["comp_comm_overlap_pctg"]
    Path(output).write_text(breakdown.to_json(orient="records"))


if __name__ == "__main__":
    main(*sys.argv[1:])
