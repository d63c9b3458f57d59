#include "tools/analysis/step_cutter.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace gputape {
namespace {

constexpr size_t kEventsPerBatch = 32'768;

}  // namespace

void StepCutter::add(const LoopEvent& event) {
  events_.push_back(event);
  if (events_.size() - searched_ >= kEventsPerBatch * (batches_tried_ + 1)) use_batch(false);
}

void StepCutter::finish() {
  use_batch(true);
  if (!period_ || !start_) return;
  const size_t length = period_->length;
  if (events_.size() + used_ - *start_ >= length - length / 10)
    end_step(std::min(events_.size(), *start_ + length - std::min(used_, *start_ + length - 1)));
}

// Work comes in the order in which it ran, and a graph's branches may alternate with other work.
void StepCutter::use_batch(bool is_last) {
  const auto start_of = [](const LoopEvent& event) { return event.on_host.start; };
  if (!std::ranges::is_sorted(events_, {}, start_of))
    std::ranges::stable_sort(events_, {}, start_of);
  events_.erase(std::ranges::unique(events_, {},
                                    [](const LoopEvent& event) {
                                      return std::pair(
                                          event.on_host.start,
                                          event.kind == LoopEvent::Kind::Graph ? 0 : event.name);
                                    })
                    .begin(),
                events_.end());
  // The work of the latest calls may be still to come.
  const size_t end = events_.size() - (is_last ? 0 : events_.size() / 8);
  if (!period_) {
    const size_t first = std::min(end, batches_tried_ * kEventsPerBatch);
    period_ = find_period(std::span(events_).subspan(first, end - first));
    batches_tried_ = period_ ? 0 : batches_tried_ + 1;
    if (!period_) return;
  }
  for (; searched_ < end; ++searched_) {
    if (events_[searched_].name == period_->marker) pass_marker(*period_);
  }
  const size_t spare = searched_ - std::min(searched_, 2 * period_->length);
  events_.erase(events_.begin(), events_.begin() + static_cast<ptrdiff_t>(spare));
  used_ += spare;
  searched_ -= spare;
}

// Start-up may launch the marker too, so steps begin where it first comes at the loop's pace.
void StepCutter::pass_marker(const LaunchPeriod& period) {
  const size_t tolerance = period.length / 10;
  if (searched_ + tolerance < period.lead) return;
  const size_t cut = searched_ - std::min(searched_, period.lead);
  const size_t length = start_ ? used_ + cut - *start_ : 0;
  const bool is_regular =
      length + tolerance >= period.length && length <= period.length + tolerance;
  if (!steps_.all.empty() && 2 * length < period.length) return;
  if (cut != 0 && (is_regular || !steps_.all.empty())) {
    end_step(cut);
  } else {
    start_time_ = events_[cut].on_host.start;
  }
  start_ = used_ + cut;
}

// A pause belongs to the step that it holds up.
void StepCutter::end_step(size_t cut) {
  const LoopEvent& last = events_[cut - 1];
  const Nanoseconds end = std::max(
      start_time_, cut < events_.size() ? std::min(last.on_host.end, events_[cut].on_host.start)
                                        : last.on_host.end);
  steps_.add({{std::exchange(start_time_, end), end}, last.thread, kInferredLabel});
}

}  // namespace gputape
