#include "collectors/nvtx/range_pairer.hpp"

#include <algorithm>
#include <utility>

#include "common/clock.hpp"

namespace gputape::nvtx {
namespace {

// Every block lists the open ranges, so a program that never closes its ranges needs a bound.
constexpr size_t kMaxOpenRanges = 16384;
constexpr size_t kMaxOpenNameBytes = 2'000'000;
constexpr size_t kBytesPerOpenRange = 128;
// While nothing else happens, the open ranges are listed this often, to show that they still are.
constexpr Nanoseconds kIdleListingInterval = 10 * kSecond;

}  // namespace

RangePairer::RangePairer(SourceHost& host, const SourceLinks& links, bool records,
                         size_t memory_budget)
    : host_(host),
      links_(links),
      records_(records),
      max_open_count_(std::min(kMaxOpenRanges, memory_budget / 2 / kBytesPerOpenRange)),
      max_open_name_bytes_(std::min(kMaxOpenNameBytes, memory_budget / 2)) {}

void RangePairer::handle(Stacks& stacks, uint32_t thread, const Event& event, std::string_view name,
                         std::string_view args, RecordSink& sink) {
  const auto opened = [&] {
    return Opened{event.time, event.domain, event.key, thread, std::string(name), {}};
  };
  switch (event.action) {
    case Action::Push:
    case Action::Pop:
      handle_push_or_pop(stacks, thread, event, name, args, sink);
      break;
    case Action::Mark:
      if (const Opened mark = opened(); is_wanted(mark))
        sink.add(to_record(mark, event.time, RangeKind::Mark, false));
      break;
    case Action::Start:
      handle_start(opened(), sink);
      break;
    case Action::End:
      handle_end(event.key, event.time, thread, sink);
      break;
  }
}

// Here and below, a range leaves its container before it goes to the sink, which may seal a block
// and list what is open.
void RangePairer::handle_push_or_pop(Stacks& stacks, uint32_t thread, const Event& event,
                                     std::string_view name, std::string_view args,
                                     RecordSink& sink) {
  std::deque<Opened>& stack = stacks[event.domain];
  while (!stack.empty() && stack.back().key >= event.key) {
    Opened range = std::move(stack.back());
    stack.pop_back();
    const bool pop_was_dropped = event.action != Action::Pop || range.key != event.key;
    if (!pop_was_dropped && !args.empty()) range.args = args;
    close(range, event.time, RangeKind::Nested, pop_was_dropped, sink);
  }
  if (event.action == Action::Pop) return;

  note_opened(stack.emplace_back(
      Opened{event.time, event.domain, event.key, thread, std::string(name), std::string(args)}));
  while (too_many_open() && stack.size() > 1) {
    const Opened oldest = std::move(stack.front());
    stack.pop_front();
    close(oldest, event.time, RangeKind::Nested, true, sink);
    host_.losses().add(LossReason::TooManyOpenRanges, 1);
  }
}

void RangePairer::handle_start(Opened range, RecordSink& sink) {
  const uint64_t id = range.key;
  const Nanoseconds time = range.start;
  note_opened(range);
  started_.emplace(id, std::move(range));
  if (auto early = early_ends_.extract(id)) {
    handle_end(id, early.mapped().time, early.mapped().thread, sink);
  }
  while (too_many_open() && started_.size() > 1) {
    const auto oldest = started_.extract(started_.begin());
    const Opened& cut = oldest.mapped();
    close(cut, std::max(time, cut.start), RangeKind::AcrossThreads, true, sink);
    host_.losses().add(LossReason::TooManyOpenRanges, 1);
  }
}

void RangePairer::handle_end(uint64_t id, Nanoseconds time, uint32_t thread, RecordSink& sink) {
  if (const auto started = started_.extract(id)) {
    const Opened& range = started.mapped();
    close(range, time, range.thread == thread ? RangeKind::StartEnd : RangeKind::AcrossThreads,
          false, sink);
  } else if (!early_ends_.emplace(id, EarlyEnd{time, thread, complete_passes_}).second) {
    host_.losses().add(LossReason::RangeEndNoStart, 1);
  }
}

bool RangePairer::too_many_open() const {
  return open_count_ > max_open_count_ || open_name_bytes_ > max_open_name_bytes_;
}

void RangePairer::note_opened(const Opened& range) {
  ++open_count_;
  open_name_bytes_ += range.name.size();
  opened_since_listed_ = true;
}

void RangePairer::close(const Opened& range, Nanoseconds end, RangeKind kind, bool unfinished,
                        RecordSink& sink) {
  --open_count_;
  open_name_bytes_ -= range.name.size();
  if (is_wanted(range)) sink.add(to_record(range, end, kind, unfinished));
}

Range RangePairer::to_record(const Opened& range, Nanoseconds end, RangeKind kind,
                             bool unfinished) {
  Range record;
  record.start = range.start;
  record.end = end;
  record.name = range.name;
  record.category = Text(kAnnotationCategory, &category_memo_);
  if (range.domain != nullptr) record.domain = range.domain->text();
  record.args = range.args;
  record.kind = kind;
  record.unfinished = unfinished;
  record.thread = range.thread;
  return record;
}

void RangePairer::close_all(Stacks& stacks, Nanoseconds now, RecordSink& sink) {
  for (const auto& [domain, stack] : std::exchange(stacks, {})) {
    for (const Opened& range : stack) close(range, now, RangeKind::Nested, true, sink);
  }
}

// A start was queued before its end, so two complete passes after the end must have met it.
bool RangePairer::end_pass(bool is_complete) {
  if (is_complete) ++complete_passes_;
  const size_t without_start = std::erase_if(early_ends_, [&](const auto& entry) {
    return entry.second.pass + 2 <= complete_passes_ || early_ends_.size() > max_open_count_;
  });
  host_.losses().add(LossReason::RangeEndNoStart, without_start);
  return !early_ends_.empty();
}

bool RangePairer::begin_listing(segment::BlockEncoder& encoder, Nanoseconds now) {
  if (encoder.empty() && !opened_since_listed_ && now - listed_at_ < kIdleListingInterval)
    return false;
  opened_since_listed_ = false;
  listed_at_ = now;
  for (const auto& [id, range] : started_) list(range, RangeKind::AcrossThreads, encoder);
  return true;
}

void RangePairer::list(const Stacks& stacks, segment::BlockEncoder& encoder) {
  for (const auto& [domain, stack] : stacks) {
    for (const Opened& range : stack) list(range, RangeKind::Nested, encoder);
  }
}

void RangePairer::list(const Opened& range, RangeKind kind, segment::BlockEncoder& encoder) {
  if (is_wanted(range)) encoder.add(OpenRange{to_record(range, listed_at_, kind, true)});
}

}  // namespace gputape::nvtx
