#pragma once

#include <map>
#include <vector>

#include "tools/analysis/finding.hpp"
#include "tools/model/events.hpp"

namespace gputape {

// What PyTorch's caching allocator holds, on all of a process's GPUs together.
class MemoryUse {
 public:
  // At the end of a step, with the most that was allocated during it.
  struct Reading {
    Place place;
    uint64_t allocated = 0;
    uint64_t reserved = 0;
    uint64_t peak = 0;
  };

  // `most_readings` bounds `readings`. They merge in pairs, so it is made even.
  explicit MemoryUse(size_t most_readings) : most_readings_(most_readings / 2 * 2) {}

  void add_counter(const CounterEvent& sample);
  // For torch.profiler's [memory] and [OutOfMemory].
  void add_mark(const RangeEvent& mark);
  void begin_step(const Step& step);
  void finish();
  void diagnose(std::vector<Finding>& found) const;

  // Neighbours merge as the run grows, and keep the least that was allocated. Without steps there
  // is one for each second.
  std::vector<Reading> readings;
  [[nodiscard]] bool has_each_step() const { return stride_ == 1; }
  Reading most;

 private:
  struct Device {
    uint64_t allocated = 0;
    uint64_t reserved = 0;
    uint64_t peak_since_reading = 0;
  };

  Device& device_at(uint32_t index, Nanoseconds time);
  void take_reading();
  void diagnose_growth(std::vector<Finding>& found) const;

  size_t most_readings_;
  uint64_t stride_ = 1;
  uint64_t in_last_reading_ = 0;
  std::map<uint32_t, Device> devices_;
  Place current_;
  bool has_steps_ = false;
  uint64_t failures_ = 0;
  std::string last_failure_;
  Place last_failure_place_;
};

}  // namespace gputape
