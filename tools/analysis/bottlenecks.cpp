#include "tools/analysis/bottlenecks.hpp"

#include <fmt/format.h>

#include "tools/words.hpp"

namespace gputape {
namespace {

constexpr size_t kWaitsKept = 8;
constexpr size_t kMostSyncSites = 1000;
// A longer pause is something other than the cost of launching.
constexpr Nanoseconds kLongestLaunchGap = kMillisecond;
constexpr uint64_t kShortestStretch = 20;
// A smaller copy takes no longer from pageable memory.
constexpr uint64_t kLargeCopy = 64'000;
// One at the end of a phase is no habit.
constexpr uint64_t kFewestSyncs = 3;

std::string who(const Operator* op, const Site* site, const std::string& otherwise) {
  std::string text = op == nullptr              ? otherwise
                     : op->name == "aten::item" ? ".item() (aten::item)"
                                                : op->name;
  return site == nullptr || site->line.empty() ? text : text + " at " + site->line;
}

}  // namespace

void Bottlenecks::Evidence::add(Nanoseconds more, const Place& place) {
  ++count;
  cost += more;
  if (more <= worst_cost) return;
  worst_cost = more;
  worst = place;
}

void Bottlenecks::add_call(const WatchedCall& call) {
  if (!call.may_wait || call.shape.name.find("Wait") != std::string::npos) return;
  if (waits_.size() == kWaitsKept) waits_.pop_front();
  const Launcher* launcher = call.launcher;
  waits_.push_back({call.times, call.step, call.shape.name,
                    launcher != nullptr ? launcher->outermost_op : nullptr,
                    launcher != nullptr ? launcher->site : nullptr});
}

// A call is to blame if it held the host until the GPU ran dry. Had it not, the host would have got
// that much further ahead, and no more.
bool Bottlenecks::blame_wait(Timed gap, Nanoseconds launched) {
  constexpr Nanoseconds kClockError = 5 * kMicrosecond;
  const Wait* first = nullptr;
  Nanoseconds blocked = 0;
  for (const Wait& wait : waits_) {
    // .item() is a copy and then a sync, and either may be the one that waits.
    const bool is_in_a_row = first != nullptr && wait.op == first->op && wait.times.end <= launched;
    const bool spans_the_end = wait.times.start < gap.start &&
                               wait.times.end >= gap.start - kClockError &&
                               wait.times.end <= launched;
    if (first == nullptr && spans_the_end) first = &wait;
    if (first == &wait || is_in_a_row) blocked += wait.times.end - wait.times.start;
  }
  if (first == nullptr) return false;
  const std::string site = who(first->op.get(), first->site.get(), first->call);
  if (syncs_.size() < kMostSyncSites || syncs_.contains(site))
    syncs_[site].add(std::min(blocked, gap.end - gap.start),
                     {{first->times.start, gap.end}, first->step});
  return true;
}

void Bottlenecks::end_stretch() {
  const Timed& times = stretch_.place.times;
  if (stretch_.operations >= kShortestStretch && stretch_.idle * 2 >= times.end - times.start) {
    launch_bound_.add(stretch_.idle, stretch_.place);
    launch_bound_operations_ += stretch_.operations;
  }
  stretch_ = {};
}

void Bottlenecks::add_work(const WatchedWork& work, WorkClass kind, const GpuTime::Change& change) {
  const Nanoseconds gap = change.gap.end - change.gap.start;
  const bool waited_for_host = gap > 0 && change.cause == IdleCause::Host;
  const bool follows_sync = waited_for_host && blame_wait(change.gap, work.launched);
  const Nanoseconds duration = work.times.end - work.times.start;
  if (follows_sync || gap > kLongestLaunchGap || duration > kLongestLaunchGap ||
      work.times.start - stretch_.place.times.end > kLongestLaunchGap) {
    end_stretch();
  }
  if (stretch_.operations++ == 0) {
    stretch_.place = {work.times, work.step};
  } else if (waited_for_host) {
    stretch_.idle += gap;
  }
  stretch_.place.times.end = std::max(stretch_.place.times.end, work.times.end);

  const Launcher* launcher = work.launcher;
  const Copy* copy = work.copy;
  if (copy != nullptr && copy->bytes >= kLargeCopy &&
      (copy->source == MemoryKind::Pageable || copy->destination == MemoryKind::Pageable)) {
    if (duration > pageable_.worst_cost) {
      worst_pageable_ = launcher == nullptr ? work.shape.name
                                            : who(launcher->outermost_op.get(),
                                                  launcher->site.get(), work.shape.name);
    }
    pageable_.add(duration, {work.times, work.step});
    pageable_bytes_ += copy->bytes;
  }
  if (kind == WorkClass::Communication) {
    if (change.exposed > exposed_.worst_cost) worst_exposed_ = readable_name(work.shape.name);
    exposed_.add(change.exposed, {work.times, work.step});
  }
}

std::vector<Diagnosis> Bottlenecks::diagnose(const GpuTime& time) {
  end_stretch();
  exposed_.cost = time.exposed_communication();
  std::vector<Diagnosis> found;
  const auto add = [&](const Evidence& evidence, int least_percent, const char* kind,
                       const std::string& text, const char* advice,
                       const std::string& subject = {}) {
    if (evidence.cost > 0 && evidence.cost >= time.span() / 100 * least_percent)
      found.push_back({kind, text, advice, evidence.cost, evidence.worst, 0, subject});
  };
  add(launch_bound_, 5, "launch_bound",
      fmt::format("Launch-bound: in {} the GPU finished {} faster than the host launched them.",
                  counted(launch_bound_.count, "stretch"),
                  counted(launch_bound_operations_, "operation")),
      "Use larger batches, torch.compile or CUDA graphs.");
  for (const auto& [site, evidence] : syncs_) {
    if (evidence.count < kFewestSyncs) continue;
    add(evidence, 2, "blocking_sync",
        fmt::format("Blocking sync: {} made the host wait until the GPU ran dry, {}.", site,
                    counted(evidence.count, "time")),
        "Keep the value on the GPU, or read it less often.", site);
  }
  add(pageable_, 1, "pageable_copy",
      fmt::format("Pageable copies: {} moved in {}, the longest by {}.", size_text(pageable_bytes_),
                  counted(pageable_.count, "transfer"), worst_pageable_),
      "Pin the host memory (pin_memory=True) and copy with non_blocking=True.");
  add(exposed_, 10, "exposed_communication",
      fmt::format("Exposed communication: {} of it ran with no compute beside it, most in {}.",
                  share_text(exposed_.cost, time.communication.total), worst_exposed_),
      "Overlap it with compute, or even out the ranks.");
  return found;
}

}  // namespace gputape
