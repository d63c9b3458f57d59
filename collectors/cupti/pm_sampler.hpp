#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "collectors/cupti/pm_configuration.hpp"
#include "writers/records/timed.hpp"

namespace gputape::cupti {

// Samples one GPU's hardware counters about every millisecond. All of it may throw
// std::runtime_error, with cause and remedy. CUDA must have started.
class PmSampler {
 public:
  // The times are CLOCK_REALTIME's.
  using OnSample = std::function<void(Timed times, std::vector<double> values)>;

  PmSampler(const PmApi& api, uint32_t device, std::string_view metrics);
  PmSampler(const PmSampler&) = delete;
  PmSampler& operator=(const PmSampler&) = delete;
  ~PmSampler() { disable(); }

  // It may be started again once it has stopped. In between, the GPU is free for other tools.
  void start();
  // Both give what has been sampled since the last time. False if some of that was lost.
  bool read(const OnSample& on_sample);
  bool stop(const OnSample& on_sample);

  [[nodiscard]] bool is_running() const { return sampling_ != nullptr; }
  uint64_t take_count_left_out() { return std::exchange(left_out_, 0); }
  [[nodiscard]] const std::vector<std::string>& metrics() const { return configuration_->metrics; }

 private:
  void disable();
  void clear_data();
  void give_samples(const OnSample& on_sample);

  const PmApi& api_;
  const uint32_t device_;
  bool counts_cycles_ = false;
  std::unique_ptr<PmConfiguration> configuration_;
  CUpti_PmSampling_Object* sampling_ = nullptr;
  std::vector<uint8_t> data_;
  bool awaits_first_ = true;
  uint64_t left_out_ = 0;
};

}  // namespace gputape::cupti
