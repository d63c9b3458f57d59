#include "tools/analysis/bottlenecks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

constexpr uint64_t kShortestStretch = 20;
// A smaller copy takes no longer from pageable memory.
constexpr uint64_t kLargeCopy = 64'000;
// One at the end of a phase is no habit.
constexpr uint64_t kFewestSyncs = 3;

}  // namespace

void Bottlenecks::end_start_up(const Gpus& gpus) {
  start_up_ = {gpus.pooled.communication.total, gpus.exposed_communication()};
  is_past_start_up_ = true;
  exposed_by_kernel_.clear();
  last_exposed_ = nullptr;
  syncs_.forget_costs();
  stretch_ = {};
  launch_bound_ = pageable_ = exposed_ = {};
  launch_bound_operations_ = pageable_bytes_ = 0;
}

void Bottlenecks::end_stretch() {
  const Timed& times = stretch_.place.times;
  if (stretch_.operations >= kShortestStretch && stretch_.idle * 2 >= times.end - times.start) {
    launch_bound_.add(stretch_.idle, stretch_.place);
    launch_bound_operations_ += stretch_.operations;
  }
  stretch_ = {};
}

BlockingSyncs::Charge Bottlenecks::add_work(const WorkEvent& work, WorkClass kind,
                                            const GpuTime::Change& change) {
  const Nanoseconds gap = change.gap.end - change.gap.start;
  const Nanoseconds waited_for_host = change.launched - change.gap.start;
  const BlockingSyncs::Charge charge = syncs_.add_work(work, kind, change);

  const Nanoseconds duration = work.times.end - work.times.start;
  if (charge.follows_sync || gap > kLongestLaunchGap || duration > kLongestLaunchGap ||
      work.times.start - stretch_.place.times.end > kLongestLaunchGap) {
    end_stretch();
  }
  if (stretch_.operations++ == 0) {
    stretch_.place = {work.times, work.step};
  } else {
    stretch_.idle += waited_for_host;
  }
  stretch_.place.times.end = std::max(stretch_.place.times.end, work.times.end);

  const Launcher* launcher = work.launcher;
  const Copy* copy = work.copy;
  // Lightning moves the model back to the host after the last step.
  const bool is_clean_up = is_past_start_up_ && work.step == kNoStep;
  if (copy != nullptr && copy->bytes >= kLargeCopy && is_pageable(*copy) && !is_clean_up) {
    if (duration > pageable_.worst_cost) {
      worst_pageable_ = launcher == nullptr ? work.name
                                            : launcher_text(launcher->outermost_op.get(),
                                                            launcher->site.get(), work.name);
    }
    pageable_.add(duration, {work.times, work.step});
    pageable_bytes_ += copy->bytes;
  }
  if (kind == WorkClass::Communication) {
    constexpr size_t kMostKernels = 1000;
    if (exposed_by_kernel_.size() < kMostKernels || exposed_by_kernel_.contains(work.name))
      last_exposed_ = &exposed_by_kernel_[work.name];
    exposed_.add(change.exposed, {work.times, work.step});
  }
  if (last_exposed_ != nullptr) *last_exposed_ += change.exposed;
  return charge;
}

std::vector<Finding> Bottlenecks::diagnose(const Gpus& gpus, Nanoseconds elapsed) {
  end_stretch();
  exposed_.cost = gpus.exposed_communication() - start_up_.exposed;
  std::vector<Finding> found;
  const auto add = [&](const Occasions& evidence, int least_percent, const char* kind,
                       const std::string& text, const char* advice,
                       const std::string& subject = {}) {
    if (evidence.cost > 0 && evidence.cost >= elapsed / 100 * least_percent)
      found.push_back({kind, text, advice, evidence.cost, evidence.worst, 0, subject});
  };
  add(launch_bound_, 5, "launch_bound",
      fmt::format("Launch-bound: in {} the GPU finished {} faster than the host launched them.",
                  counted(launch_bound_.count, "stretch"),
                  counted(launch_bound_operations_, "operation")),
      "Use larger batches, torch.compile or CUDA graphs.");
  for (const auto& [site, evidence] : syncs_.by_site()) {
    if (evidence.count < kFewestSyncs) continue;
    add(evidence, 2, "blocking_sync",
        fmt::format("Blocking sync: {} made the host wait until the GPU ran dry, {}.", site,
                    counted(evidence.count, "time")),
        CallTraits::of(site).is_asynchronous ? "Its host memory is pageable; pin it."
                                             : "Keep the value on the GPU, or read it less often.",
        site);
  }
  add(pageable_, 1, "pageable_copy",
      fmt::format("Pageable copies: {} moved in {}, the longest by {}.", size_text(pageable_bytes_),
                  counted(pageable_.count, "transfer"), worst_pageable_),
      "Pin the host memory (pin_memory=True) and copy with non_blocking=True.");
  if (exposed_by_kernel_.empty()) return found;
  const auto most = std::ranges::max_element(exposed_by_kernel_, {},
                                             [](const auto& entry) { return entry.second; });
  add(exposed_, 10, "exposed_communication",
      fmt::format(
          "Exposed communication: {} of it ran with no compute beside it, most in {}.",
          share_text(exposed_.cost, gpus.pooled.communication.total - start_up_.communication),
          readable_name(most->first)),
      "Overlap it with compute, or even out the ranks.");
  return found;
}

}  // namespace gputape
