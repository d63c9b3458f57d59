#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>

#include "collectors/cupti/cupti_collector.hpp"
#include "collectors/nvtx/nvtx_collector.hpp"
#include "inject/job_environment.hpp"
#include "inject/recorder.hpp"

namespace gputape {

// Decides when this process starts and stops recording. It is made on first need and never
// destroyed. A forked child abandons its parent's and makes its own.
class Tracer {
 public:
  static Tracer& get();
  // Null if this process has not needed one.
  static Tracer* existing();

  // The driver is starting, or an NVTX call was made.
  void on_cuda_start();
  static nvtx::NvtxCollector* nvtx_collector(bool opens) noexcept;

  // The program is about to start a CUPTI client of its own.
  static void on_other_cupti_client();

  // The very last thing that runs in exit().
  void on_exit(int status);

  // Whether CUDA was started here or in the process that this one was forked from.
  static bool has_seen_cuda_start();

 private:
  explicit Tracer(JobSettings job);

  static void on_fork_in_child();
  bool start_recording();
  void start_cupti();
  void start_nvtx();
  void before_driver_shuts_down();

  const pid_t pid_;
  const JobSettings job_;
  Recorder recorder_;

  std::mutex start_mutex_;
  bool has_tried_recording_ = false;
  bool has_tried_cupti_ = false;
  std::atomic<bool> has_tried_nvtx_{false};
  std::atomic<cupti::CuptiCollector*> cupti_{nullptr};
  std::atomic<nvtx::NvtxCollector*> nvtx_{nullptr};
};

}  // namespace gputape
