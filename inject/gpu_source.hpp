#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "collectors/cupti/cupti_collector.hpp"
#include "inject/recorder.hpp"

namespace gputape {

// CUPTI as the windows see it. It starts with CUDA or, under --paused, with the first window.
class GpuSource {
 public:
  GpuSource(Recorder& recorder, Wiring& wiring, const Settings& settings)
      : recorder_(recorder), wiring_(wiring), settings_(settings) {}

  // The start of CUPTI calls the loader, whose lock a library's constructor holds. So a thread of
  // the job, which may be in one, waits no longer than this for that start.
  static constexpr int64_t kStartPatience = 2 * kSecond;

  // As the driver starts, in this order. They fail, after a warning, if GPU work cannot be
  // recorded. Loading can be slow, and needs no lock.
  std::optional<cupti::FoundCupti> load_cupti();
  bool on_cuda_start(const cupti::FoundCupti& library);
  // The recording that on_cuda_start() was for cannot be made.
  void give_up();

  // Turns CUPTI on as far as `trace` has it, or off if that is empty. Without `has_window`, it is
  // on only for the work of windows that have closed.
  void collect(TraceSet trace, bool has_window);
  uint64_t mark_launches(bool is_last);
  bool has_delivered(uint64_t mark);
  void flush_for_exit();

  // The program is about to start a CUPTI client of its own.
  static void note_other_client();
  void step_aside();
  // Whether this thread is in a call of ours to CUPTI, which may call our entry points.
  static bool is_in_cupti();

 private:
  bool start(TraceSet trace, bool is_late);
  void warn(const std::exception& error);

  Recorder& recorder_;
  Wiring& wiring_;
  const Settings& settings_;
  std::atomic<cupti::CuptiCollector*> collector_{nullptr};
  std::atomic<bool> is_starting_{false};

  std::mutex mutex_;
  cupti::FoundCupti library_;  // Set while CUPTI waits to be started.
  TraceSet wanted_;
  bool has_window_ = false;
  bool is_exiting_ = false;
};

}  // namespace gputape
