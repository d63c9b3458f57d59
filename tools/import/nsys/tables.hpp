// Readers of the tables. Each goes through its tables once.
#pragma once

#include "tools/import/nsys/processes.hpp"

namespace gputape::nsys {

// Kernels, copies, memsets, and graphs that were traced whole.
void read_gpu_work(Database& database, Processes& processes);
// Calls, with the waits and event recordings that they made, and CUPTI's overhead. After the work,
// which says what GPU each context is on.
void read_calls(Database& database, Processes& processes);
// The last of the events, since a range that never ended lasts as long as the rest.
void read_nvtx(Database& database, Processes& processes);
void read_gpu_metrics(Database& database, Processes& processes);
// Threads, GPUs and commands, once all events have been read.
std::vector<TraceSummary> read_facts(Database& database, Processes& processes,
                                     const std::string& origin);

}  // namespace gputape::nsys
