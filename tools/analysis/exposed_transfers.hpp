#pragma once

#include <deque>
#include <string>

#include "tools/analysis/finding.hpp"
#include "tools/model/events.hpp"

namespace gputape {

// Large copies from or to pinned memory that have no work beside them, while the next work or the
// thread that launches kernels waits for them. A copy in the background holds nothing up.
class ExposedTransfers {
 public:
  void add_call(const CallEvent& call);
  void add_work(const WorkEvent& work);
  // Outside the steps that count.
  void add_other_work(Timed times) { cover(times, kNever); }
  void forget_costs();
  [[nodiscard]] Finding finding() const;

 private:
  static constexpr Nanoseconds kNever = INT64_MAX;

  struct Transfer {
    Place place;
    Nanoseconds exposed_from;
    Nanoseconds awaited_from;  // By the host.
    uint32_t stream;
    uint64_t bytes;
    std::string launcher;
    Nanoseconds cost = 0;
  };

  void add_transfer(const WorkEvent& work);
  [[nodiscard]] Nanoseconds queued_from(const WorkEvent& work) const;
  void cover(Timed times, Nanoseconds queued_from);
  void charge(Transfer& transfer, Nanoseconds cost);

  std::deque<Transfer> pending_;  // In order, and their exposed parts do not overlap.
  Nanoseconds covered_until_ = 0;
  uint32_t kernel_thread_ = 0;
  Timed host_wait_;

  Occasions transfers_;
  uint64_t bytes_ = 0;
  std::string worst_launcher_;
};

}  // namespace gputape
