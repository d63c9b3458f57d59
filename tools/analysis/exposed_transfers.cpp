#include "tools/analysis/exposed_transfers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/units.hpp"
#include "tools/analysis/gpu_time.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

constexpr size_t kMostPending = 8192;

bool is_transfer(const Copy& copy) {
  return copy.bytes >= kLargeCopy && copy.direction != CopyDirection::HtoH &&
         (copy.source == MemoryKind::Pinned || copy.destination == MemoryKind::Pinned);
}

bool lasts_until(Timed wait, Nanoseconds time) { return time <= wait.end + kGpuClockError; }

}  // namespace

void ExposedTransfers::add_call(const CallEvent& call) {
  const CallTraits traits = call.call.traits;
  if (!traits.may_hold_host() || traits.is_asynchronous) return;
  if (kernel_thread_ != 0 && call.call.owner != kernel_thread_) return;
  if (call.times.end <= host_wait_.end) return;  // The driver's call within the runtime's.
  host_wait_ = call.times;
  for (Transfer& transfer : std::views::reverse(pending_)) {
    if (transfer.place.times.end <= host_wait_.start) break;
    if (lasts_until(host_wait_, transfer.place.times.end))
      transfer.awaited_from = std::min(transfer.awaited_from, host_wait_.start);
  }
}

void ExposedTransfers::add_work(const WorkEvent& work) {
  if (work.copy != nullptr && is_transfer(*work.copy)) return add_transfer(work);
  if (work.kernel != nullptr && work.thread() != 0) kernel_thread_ = work.thread();
  cover(work.times, queued_from(work));
}

void ExposedTransfers::add_transfer(const WorkEvent& work) {
  if (pending_.size() == kMostPending) cover({work.times.start, work.times.start}, kNever);
  const Nanoseconds from = std::max(
      {work.times.start, covered_until_, pending_.empty() ? 0 : pending_.back().place.times.end});
  if (from >= work.times.end || pending_.size() == kMostPending) return;
  pending_.push_back({{work.times, work.step},
                      from,
                      lasts_until(host_wait_, work.times.end) ? host_wait_.start : kNever,
                      work.record.stream,
                      work.copy->bytes,
                      launcher_text(work)});
}

// Work has waited for the pending transfers if it starts just as they end. With no launch to tell
// that it was queued, it must be on their stream.
Nanoseconds ExposedTransfers::queued_from(const WorkEvent& work) const {
  for (const Transfer& transfer : std::views::reverse(pending_)) {
    const Nanoseconds gap = work.times.start - transfer.place.times.end;
    if (gap < -kGpuClockError) continue;
    const bool is_known = work.launch.call != nullptr || work.record.stream == transfer.stream;
    return is_known && gap <= kLongestLaunchGap ? work.launched() : kNever;
  }
  return kNever;
}

void ExposedTransfers::cover(Timed times, Nanoseconds queued_from) {
  covered_until_ = std::max(covered_until_, times.end);
  for (Transfer& transfer : pending_) {
    if (transfer.exposed_from >= covered_until_) break;
    const Nanoseconds end = transfer.place.times.end;
    const bool has_ended = end <= times.start + kGpuClockError;
    const Nanoseconds waited_from =
        std::min(transfer.awaited_from, has_ended ? queued_from : kNever);
    if (waited_from != kNever)
      charge(transfer, std::min(end, times.start) - std::max(transfer.exposed_from, waited_from));
    transfer.exposed_from = covered_until_;
  }
  while (!pending_.empty() && pending_.front().place.times.end <= covered_until_)
    pending_.pop_front();
}

void ExposedTransfers::charge(Transfer& transfer, Nanoseconds cost) {
  if (cost <= 0) return;
  if (transfer.cost == 0) {
    ++transfers_.count;
    bytes_ += transfer.bytes;
  }
  transfer.cost += cost;
  if (transfer.cost > transfers_.worst_cost) worst_launcher_ = transfer.launcher;
  transfers_.grow(cost, transfer.cost, transfer.place);
}

void ExposedTransfers::forget_costs() {
  pending_.clear();
  transfers_ = {};
  bytes_ = 0;
}

Finding ExposedTransfers::finding() const {
  return {"exposed_transfer",
          fmt::format("Exposed transfers: the job waited while {} moved from or to the host in {}, "
                      "the worst by {}.",
                      size_text(bytes_), counted(transfers_.count, "transfer"), worst_launcher_),
          "Keep the data on the GPU, or overlap the copy with kernels: that takes a stream of its "
          "own, and no early wait for it.",
          transfers_.cost, transfers_.worst};
}

}  // namespace gputape
