// The CUDASIM_* variables. README.md explains each.
#pragma once

#include <cstdint>
#include <cstdlib>

namespace cudasim {

// The variable's value, or `fallback` if it is not set. Aborts if it is no integer.
int64_t setting(const char* variable, int64_t fallback = 0);

struct Settings {
  int64_t devices = setting("CUDASIM_DEVICES", 2);
  int64_t driver_version = setting("CUDASIM_DRIVER_VERSION", 13020);
  int64_t queue_depth = setting("CUDASIM_QUEUE_DEPTH", 1024);
  int64_t context_ns = setting("CUDASIM_CONTEXT_NS", 5'000'000);
  int64_t module_ns = setting("CUDASIM_MODULE_NS", 500'000);
  int64_t first_correlation = setting("CUDASIM_FIRST_CORRELATION");
  int64_t internal_launch_every = setting("CUDASIM_INTERNAL_LAUNCH_EVERY");
  int64_t gpu_skew_ns = setting("CUDASIM_GPU_SKEW_NS");
  int64_t zero_times_every = setting("CUDASIM_ZERO_TIMES_EVERY");
  int64_t late_completion_ms = setting("CUDASIM_LATE_COMPLETION_MS");
  int64_t shuffle_seed = setting("CUDASIM_SHUFFLE");
  int64_t scribble_names = setting("CUDASIM_SCRIBBLE_NAMES");
  int64_t drop_every = setting("CUDASIM_DROP_EVERY");
  int64_t fatal_after = setting("CUDASIM_FATAL_AFTER");
  int64_t cupti_version = setting("CUDASIM_CUPTI_VERSION");
  int64_t cpu_growth_ns = setting("CUDASIM_CPU_GROWTH_NS");
  int64_t enable_callback_ns = setting("CUDASIM_ENABLE_CALLBACK_NS");
  int64_t traced_launch_ns = setting("CUDASIM_TRACED_LAUNCH_NS");
  int64_t records_per_device_buffer = setting("CUDASIM_RECORDS_PER_DEVICE_BUFFER");
  int64_t throttled_gpu = setting("CUDASIM_THROTTLED_GPU", -1);
  int64_t sampling_error = setting("CUDASIM_SAMPLING_ERROR");
  int64_t sample_bytes = setting("CUDASIM_SAMPLE_BYTES", 18'000);
  bool hopper = setting("CUDASIM_HOPPER") != 0;
  const char* nvml_faults = std::getenv("CUDASIM_NVML_FAULTS");
  bool call_switch_loses_graphs = setting("CUDASIM_CALL_SWITCH_LOSES_GRAPHS") != 0;
  bool late_graph_records = setting("CUDASIM_LATE_GRAPH_RECORDS") != 0;
  bool graph_copies_as_kernels = setting("CUDASIM_GRAPH_COPIES_AS_KERNELS") != 0;
  bool nested_driver_records = setting("CUDASIM_NESTED_DRIVER_RECORDS") != 0;
  bool new_launch_id = setting("CUDASIM_NEW_LAUNCH_ID") != 0;
  bool empty_buffers = setting("CUDASIM_EMPTY_BUFFERS") != 0;
  bool complete_on_caller = setting("CUDASIM_COMPLETE_ON_CALLER") != 0;
  bool forced_flush_hangs = setting("CUDASIM_FORCED_FLUSH_HANGS") != 0;
  const char* log = std::getenv("CUDASIM_LOG");
  bool other_subscriber = setting("CUDASIM_OTHER_SUBSCRIBER") != 0;
};

const Settings& settings();

// How many times as long the throttled GPU takes.
constexpr uint32_t kThrottledSlowdown = 2;

// Adds a line to CUDASIM_LOG, if that is set.
void log(const char* line);

}  // namespace cudasim
