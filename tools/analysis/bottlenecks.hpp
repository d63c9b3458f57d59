#pragma once

#include <vector>

#include "tools/analysis/blocking_syncs.hpp"
#include "tools/analysis/exposed_communication.hpp"
#include "tools/analysis/exposed_transfers.hpp"
#include "tools/analysis/finding.hpp"
#include "tools/analysis/gpus.hpp"
#include "tools/analysis/launch_bound.hpp"
#include "tools/analysis/pageable_copies.hpp"

namespace gputape {

// Gathers the evidence for the patterns that hold one process's GPU back.
class Bottlenecks {
 public:
  void add_call(const CallEvent& call);
  void add_other_work(Timed times) { transfers_.add_other_work(times); }
  BlockingSyncs::Charge add_work(const WorkEvent& work, WorkClass kind,
                                 const GpuTime::Change& change);
  // Forgets what has come so far. Call it before the next work is added to `gpus`.
  void end_start_up(const Gpus& gpus);

  // Those that cost a fair share of the time.
  std::vector<Finding> diagnose(const Gpus& gpus, Nanoseconds elapsed);

 private:
  BlockingSyncs syncs_;
  LaunchBound launch_bound_;
  PageableCopies pageable_;
  ExposedTransfers transfers_;
  ExposedCommunication exposed_;
  bool is_past_start_up_ = false;
};

}  // namespace gputape
