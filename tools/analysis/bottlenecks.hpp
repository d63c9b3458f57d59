#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "tools/analysis/diagnosis.hpp"
#include "tools/analysis/gpu_time.hpp"

namespace gputape {

// Gathers the evidence for what holds one process's GPU back.
class Bottlenecks {
 public:
  void add_call(const WatchedCall& call);
  void add_work(const WatchedWork& work, WorkClass kind, const GpuTime::Change& change);
  // Those that cost a fair share of the span.
  std::vector<Diagnosis> diagnose(const GpuTime& time);

 private:
  struct Evidence {
    void add(Nanoseconds more, const Place& place);

    uint64_t count = 0;
    Nanoseconds cost = 0;
    Nanoseconds worst_cost = -1;
    Place worst;
  };
  struct Wait {
    Timed times;
    int64_t step;
    std::string call;
    std::shared_ptr<const Operator> op;
    std::shared_ptr<const Site> site;
  };
  struct Stretch {
    Place place;
    uint64_t operations = 0;
    Nanoseconds idle = 0;
  };

  bool blame_wait(Timed gap, Nanoseconds launched);
  void end_stretch();

  std::deque<Wait> waits_;  // The latest.
  std::map<std::string, Evidence> syncs_;
  Stretch stretch_;
  Evidence launch_bound_;
  uint64_t launch_bound_operations_ = 0;
  Evidence pageable_;
  uint64_t pageable_bytes_ = 0;
  std::string worst_pageable_;
  Evidence exposed_;
  std::string worst_exposed_;
};

}  // namespace gputape
