#include "tools/analysis/replay.hpp"

#include <algorithm>

#include "common/units.hpp"

#include "tools/analysis/gpu_time.hpp"

namespace gputape {
namespace {

// Work keeps a delay of up to this. Keeping longer ones would make any replay look exact.
constexpr Nanoseconds kLongestLatency = 30 * kMicrosecond;
constexpr size_t kMostStreams = 32;
constexpr size_t kMostHostEvents = 65536;
constexpr size_t kMostLeads = 256;

}  // namespace

void Replay::queue(const HostEvent& event) {
  is_hopeless_ = is_hopeless_ || host_events_.size() == kMostHostEvents;
  if (!is_hopeless_) host_events_.push_back(event);
}

void Replay::add_activity(Timed times, uint32_t thread, Cause cause) {
  if ((thread == 0 || thread_ == 0 || thread == thread_) &&
      std::ranges::count(kRemoved, cause) != 0)
    queue({times, cause});
}

void Replay::add_call(const CallEvent& call) {
  const CallTraits traits = call.call.traits;
  if (traits.may_hold_host() && call.call.owner == thread_)
    queue({call.times, Cause::Sync, !traits.is_asynchronous});
}

void Replay::pass(const HostEvent& event) {
  Lead lead{event.times.end, leads_.back().ahead};
  Nanoseconds awaited = event.times.start;
  Times replayed_awaited{};
  for (const Stream& stream : streams_) {
    if (stream.launched > event.times.end || stream.end > event.times.end + kGpuClockError)
      continue;
    awaited = std::clamp(stream.end, awaited, event.times.end);
    std::ranges::transform(replayed_awaited, stream.replayed_end, replayed_awaited.begin(),
                           std::ranges::max);
  }
  for (size_t index = 0; index < kRemoved.size(); ++index) {
    Nanoseconds& ahead = lead.ahead[index];
    if (event.cause == kRemoved[index]) {
      ahead += std::max<Nanoseconds>(
          0, event.times.end - std::max(event.times.start, removed_until_[index]));
      removed_until_[index] = std::max(removed_until_[index], event.times.end);
    } else if (event.cause == Cause::Sync && event.times.start >= removed_until_[index]) {
      ahead = awaited - std::max(event.times.start - ahead, replayed_awaited[index]);
    }
  }
  if (leads_.size() == kMostLeads) leads_.pop_front();
  leads_.push_back(lead);
}

void Replay::begin_stretch(const WorkEvent& work, Nanoseconds start) {
  real_before_ += real_.end - real_.start;
  for (size_t index = 0; index < before_.size(); ++index)
    before_[index] += end_[index] - real_.start;
  stretch_ = work.stretch;
  real_ = {start, start};
  end_.fill(start);
  leads_ = {Lead()};
  streams_.clear();
  std::erase_if(host_events_, [&](const HostEvent& event) { return event.times.end <= start; });
  removed_until_.fill(start);
}

void Replay::restart() {
  stretch_ = -1;
  real_.start = real_.end;
  end_.fill(real_.end);
  real_before_ = 0;
  before_ = {};
}

void Replay::add_work(const WorkEvent& work, Nanoseconds step_start) {
  const RecentCall* call = work.launch.call;
  // Work from before the trace began has no launch, and keeps its time.
  const Nanoseconds called =
      call != nullptr ? std::min(call->start, work.times.start) : work.times.start;
  const Nanoseconds launched = call != nullptr ? std::min(call->end, work.times.start) : called;
  if (work.stretch > stretch_) {
    const bool ran_at_once = step_start >= 0 && work.times.start - launched < kMillisecond;
    begin_stretch(work, std::min(work.times.start,
                                 ran_at_once ? std::max(step_start, real_.end) : work.times.start));
  }
  if (call != nullptr) thread_ = call->owner;
  for (; call != nullptr && !host_events_.empty() && host_events_.front().times.start < called;
       host_events_.pop_front()) {
    const HostEvent& event = host_events_.front();
    if (event.counts && event.times.end <= called) pass(event);
  }
  // A copy to pageable memory holds the host until it is done.
  if (!host_events_.empty() && host_events_.front().times.start == called &&
      host_events_.front().times.end >= work.times.end)
    host_events_.front().counts = true;

  const uint64_t id = uint64_t{work.record.device} << 32 | work.record.stream;
  auto own = std::ranges::find(streams_, id, &Stream::id);
  if (own == streams_.end()) {
    own = streams_.size() < kMostStreams ? streams_.emplace(streams_.end())
                                         : std::ranges::min_element(streams_, {}, &Stream::end);
    *own = {id};
  }
  // It has waited for another stream if it began just after that one's work.
  const Stream* awaited = &*own;
  for (const Stream& other : streams_) {
    if (other.end <= work.times.start && other.end > std::max(launched, awaited->end) &&
        work.times.start - other.end <= kLongestLatency)
      awaited = &other;
  }
  const Nanoseconds latency =
      std::min(kLongestLatency, work.times.start - std::max(launched, awaited->end));
  const auto lead = std::find_if(leads_.rbegin(), leads_.rend() - 1,
                                 [&](const Lead& one) { return one.from <= called; });
  for (size_t index = 0; index < kRemoved.size(); ++index) {
    const Nanoseconds ready =
        kRemoved[index] == Cause::LaunchBound ? real_.start : launched - lead->ahead[index];
    own->replayed_end[index] =
        std::max({ready, own->replayed_end[index], awaited->replayed_end[index]}) + latency +
        (work.times.end - work.times.start);
    end_[index] = std::max(end_[index], own->replayed_end[index]);
  }
  own->launched = called;
  own->end = work.times.end;
  real_.end = std::max(real_.end, work.times.end);
}

std::optional<double> Replay::speedup_without(Cause cause) const {
  const size_t index = std::ranges::find(kRemoved, cause) - kRemoved.begin();
  const auto time_of = [&](size_t which) {
    return static_cast<double>(before_[which] + end_[which] - real_.start);
  };
  const auto real = static_cast<double>(real_before_ + real_.end - real_.start);
  if (index == kRemoved.size() || is_hopeless_ || time_of(index) <= 0 ||
      std::abs(time_of(0) - real) > real / 20)
    return std::nullopt;
  return real / time_of(index);
}

}  // namespace gputape
