#include "tools/recording/selection.hpp"

#include <algorithm>
#include <utility>

#include "tools/recording/steps.hpp"

namespace gputape {
namespace {

void append_merging(std::vector<Span>& spans, Span span) {
  if (span.start >= span.end) return;
  if (spans.empty() || span.start > spans.back().end || span.start < spans.back().start) {
    spans.push_back(span);
  } else {
    spans.back().end = std::max(spans.back().end, span.end);
  }
}

std::vector<Span> spans_of_steps(const ProcessRecording& process, Nanoseconds base_time,
                                 const Filter& filter) {
  std::vector<Span> spans;
  std::optional<int64_t> previous;
  find_steps(process, base_time, filter.steps.value_or(StepRange()), [&](const Step& step) {
    if (filter.label && step.label != *filter.label) return;
    const Nanoseconds end = step.unfinished ? segment::kMaxTime : step.times.end;
    // The time between one step and the next is part of a run of steps.
    const bool follows = previous == step.number - 1 && !spans.empty();
    append_merging(
        spans, {follows ? std::min(spans.back().end, step.times.start) : step.times.start, end});
    previous = step.number;
  });
  return spans;
}

}  // namespace

Selection::Selection(const ProcessRecording& process, Nanoseconds base_time, const Filter& filter)
    : goes_by_launch_(filter.capture || filter.steps || filter.label),
      infers_launchers_(filter.infers_launchers && process.info.is_light),
      bounds_(filter.time_range),
      time_range_(filter.time_range) {
  if (process.info.windowed || filter.capture) {
    std::vector<Span> spans;
    hides_calls_ = true;
    for (const RecordedWindow& window : process.windows) {
      if (filter.capture && window.capture != *filter.capture) continue;
      const Nanoseconds end = window.span.end;
      spans.push_back(
          {window.span.start - base_time, end == segment::kMaxTime ? end : end - base_time});
      hides_calls_ = hides_calls_ && !window.has_calls;
    }
    narrow_to(std::move(spans));
  }
  if (filter.steps || filter.label) narrow_to(spans_of_steps(process, base_time, filter));
  if (!goes_by_launch_) return;
  bounds_ = spans_.empty() ? Span{0, 0}
                           : Span{std::max(bounds_.start, spans_.front().start),
                                  std::min(bounds_.end, spans_.back().end)};
}

void Selection::narrow_to(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start);
  std::vector<Span> merged;
  for (const Span& span : spans) append_merging(merged, span);
  if (std::exchange(is_everything_, false)) {
    spans_ = std::move(merged);
    return;
  }
  std::vector<Span> common;
  for (auto one = spans_.begin(), other = merged.begin();
       one != spans_.end() && other != merged.end();) {
    append_merging(common, {std::max(one->start, other->start), std::min(one->end, other->end)});
    ++(one->end < other->end ? one : other);
  }
  spans_ = std::move(common);
}

int32_t Selection::search(Nanoseconds time) const {
  const auto span = std::ranges::upper_bound(spans_, time, {}, &Span::end);
  return span != spans_.end() && span->start <= time ? static_cast<int32_t>(span - spans_.begin())
                                                     : kOutside;
}

bool Selection::touches(Nanoseconds start, Nanoseconds end) const {
  const auto span = std::ranges::upper_bound(spans_, start, {}, &Span::end);
  if (span == spans_.end() || (span->start > start && span->start >= end)) return false;
  const Nanoseconds common = std::min(end, span->end) - span->start;
  return span->start <= start || common >= std::min(end - start, span->end - span->start) / 2;
}

}  // namespace gputape
