#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "collectors/core/wakeup.hpp"
#include "collectors/cupti/cupti_source.hpp"

namespace gputape::cupti {

struct PmApi;
class PmSampler;

// Records the hardware counters of the GPUs that the process uses. One thread of its own makes all
// the calls, since preparing a GPU takes up to a second.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final, and never destroyed.
class CounterSource final : public Source {
 public:
  CounterSource(const SourceContext& context, CuptiSource& gpu, size_t memory_budget)
      : context_(context), gpu_(gpu), memory_budget_(memory_budget) {}

  void switch_to(Demand demand) override;
  bool drain(RecordSink& sink) override;
  void request_stop() override;
  // Before the driver shuts down, or another client takes CUPTI. It waits at most 2 s, once.
  void stop_and_wait();

 private:
  enum class Stage : uint8_t { Loaded, Prepared, Started, Evaluated };
  using Names = std::shared_ptr<const std::vector<std::string>>;
  struct Sample {
    Timed times;
    uint32_t device;
    Names names;
    std::vector<double> values;
  };
  struct Gpu {
    std::shared_ptr<PmSampler> sampler;
    Names names;
    bool has_failed = false;  // In this window.
  };

  void stop_first_at_exit(Stage reached, uint32_t device);
  void run(const PmApi& api);
  void prepare_early(const PmApi& api, uint32_t device);
  void stop_all(const PmApi& api);
  void end_window(const PmApi& api);
  void tend(const PmApi& api, uint32_t device, bool is_wanted);
  void keep(Sample sample);
  void warn(const std::exception& error);

  const SourceContext context_;
  CuptiSource& gpu_;
  const size_t memory_budget_;
  bool has_tried_ = false;  // For the switcher's thread.
  Wakeup wakeup_;
  std::atomic<bool> is_wanted_{false};
  std::atomic<bool> has_had_window_{false};
  std::atomic<bool> is_stopped_{false};
  std::atomic<bool> is_running_{false};
  std::atomic<bool> is_stuck_{false};

  // For the sampling thread.
  CounterChoice choice_;
  bool is_accounted_for_ = false;                // The window has a sample, or a warning.
  std::set<std::pair<Stage, uint32_t>> stages_;  // With the GPU that has reached each.
  std::map<uint32_t, Gpu> gpus_;

  std::mutex mutex_;
  std::vector<Sample> samples_;
};

}  // namespace gputape::cupti
