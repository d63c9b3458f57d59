#include "tools/analysis/bottlenecks.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>

#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

// One at the end of a phase is no habit.
constexpr uint64_t kFewestSyncs = 3;

}  // namespace

void Bottlenecks::add_call(const CallEvent& call) {
  syncs_.add_call(call);
  transfers_.add_call(call);
}

void Bottlenecks::end_start_up(const Gpus& gpus) {
  is_past_start_up_ = true;
  syncs_.forget_costs();
  launch_bound_ = {};
  pageable_ = {};
  transfers_.forget_costs();
  exposed_.restart(gpus);
}

BlockingSyncs::Charge Bottlenecks::add_work(const WorkEvent& work, WorkClass kind,
                                            const GpuTime::Change& change) {
  const BlockingSyncs::Charge charge = syncs_.add_work(work, kind, change);
  launch_bound_.add_work(work, change, charge.follows_sync);
  // Lightning moves the model back to the host after the last step.
  if (!is_past_start_up_ || work.step != kNoStep) {
    pageable_.add_work(work);
    transfers_.add_work(work);
  } else {
    transfers_.add_other_work(work.times);
  }
  exposed_.add_work(work, kind, change.exposed);
  return charge;
}

std::vector<Finding> Bottlenecks::diagnose(const Gpus& gpus, Nanoseconds elapsed) {
  std::vector<Finding> found;
  const auto add = [&](int least_percent, std::optional<Finding> finding) {
    if (finding && finding->cost > 0 && finding->cost >= elapsed / 100 * least_percent)
      found.push_back(std::move(*finding));
  };
  add(5, launch_bound_.finding());
  for (const auto& [site, evidence] : syncs_.by_site()) {
    if (evidence.count < kFewestSyncs) continue;
    add(2, Finding{"blocking_sync",
                   fmt::format("Blocking sync: {} made the host wait until the GPU ran dry, {}.",
                               site, counted(evidence.count, "time")),
                   CallTraits::of(site).is_asynchronous
                       ? "Its host memory is pageable; pin it."
                       : "Keep the value on the GPU, or read it less often.",
                   evidence.cost, evidence.worst, 0, site});
  }
  add(1, pageable_.finding());
  add(10, transfers_.finding());
  add(10, exposed_.finding(gpus));
  return found;
}

}  // namespace gputape
