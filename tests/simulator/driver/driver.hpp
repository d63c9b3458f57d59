// The private interface of the simulated libcuda, for libcudart, libcupti and the replay program.
#pragma once

#include <cuda.h>

#include <span>
#include <vector>

#include "tests/simulator/driver/activity.hpp"

namespace cudasim {

// CLOCK_REALTIME, which is CUPTI's default clock.
Nanos now();
void wait_until(Nanos time);

// What calls return before cuInit, in a forked child and once the process is exiting.
CUresult driver_status();

// The driver serves one tool: false if another copy of CUPTI came first.
bool attach(Tool* tool);
Tool* tool();

template <class Activity>
void report(const Activity& activity) {
  if (Tool* attached = tool()) attached->record(activity);
}

// Indexed by callback id.
std::span<const char* const> call_names(Api api);

// The id that stands `count` places after 0 in a 32-bit sequence that wraps to 1.
constexpr uint32_t wrapped_correlation(uint64_t count) {
  return static_cast<uint32_t>((count - 1) % UINT32_MAX) + 1;
}

// Both are empty until cuInit has finished.
std::vector<Device> devices();
std::vector<ContextInfo> contexts();

// For replay, which brings its own devices (before cuInit) and context ids (after it).
void replace_devices(std::vector<Device> replacements);
void open_context(Place place);

// The calling thread's context; the id is 0 if it has none or that one was destroyed.
CUcontext current_context();
Place place_of(CUcontext context);
// Gives the calling thread a live context, as the runtime does on first use and after a reset.
void ensure_context();
CUcontext primary_context(int device);

CUfunction make_function(const char* name);
const char* name_of(CUfunction function);

uint32_t id_of(CUstream stream);
uint32_t id_of(CUgraph graph);
uint32_t id_of(CUgraphExec graph);
uint64_t id_of(CUgraphNode node);

}  // namespace cudasim
