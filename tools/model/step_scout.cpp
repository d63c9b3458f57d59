#include "tools/model/step_scout.hpp"

#include <algorithm>
#include <utility>

#include "common/observed_steps.hpp"
#include "tools/model/joiner.hpp"

namespace gputape {
namespace {

constexpr size_t kMostCallsInStep = size_t{1} << 17;
constexpr Nanoseconds kLongestWaitForWork = 10 * kSecond;

uint64_t hash_of(const std::string& name, const Memo& memo) {
  return memo.get<uint64_t>([&] { return std::hash<std::string>()(name); });
}

}  // namespace

StepScout::StepScout(const JoinContext& context) {
  Filter filter;
  filter.time_range.start =
      start_of_steps_before(context.process, context.base_time, context.selection.bounds().start,
                            kStepsPerObservedStep + 1);
  filter.infers_launchers = false;
  EventSink& sink = *this;
  joiner_ = std::make_unique<Joiner>(context.process, context.base_time,
                                     Selection(context.process, context.base_time, filter), sink,
                                     stats_, context.symbolizer);
}

StepScout::~StepScout() = default;

StepCall* StepScout::ScoutedStep::find(Nanoseconds start, uint32_t correlation) {
  for (auto call = std::ranges::lower_bound(calls, start, {}, &StepCall::start);
       call != calls.end() && call->start == start; ++call) {
    if (call->correlation == correlation) return &*call;
  }
  return nullptr;
}

void StepScout::on_step(const StepEvent& step) {
  steps_.push_back({step.number, step.unfinished ? segment::kMaxTime : step.times.end});
}

void StepScout::on_call(const CallEvent& call) {
  const RecentCall& recent = call.call;
  if (!recent.traits.has_gpu_side() || steps_.empty()) return;
  ScoutedStep& step = steps_.back();
  if (step.number != recent.step || step.is_final) return;
  if (step.calls.size() == kMostCallsInStep) {
    step.calls.clear();
    step.is_final = true;
    return;
  }
  const bool starts_work = recent.traits.role == CallRole::StartsWork;
  step.awaited_work += starts_work ? 1 : 0;
  step.calls.push_back({recent.start, call.record.correlation, recent.thread, recent.owner,
                        starts_work, hash_of(call.name, call.memo), recent.launcher});
}

// Any of a graph's branches may come first, so the graph stands for its work.
void StepScout::on_work(const WorkEvent& work) {
  latest_with_work_ = std::max(latest_with_work_, work.step);
  const auto step = std::ranges::lower_bound(steps_, work.step, {}, &ScoutedStep::number);
  if (work.launch.call == nullptr || step == steps_.end() || step->is_final) return;
  StepCall* call = step->find(work.launched(), work.record.correlation);
  if (call == nullptr || !std::exchange(call->awaits_work, false)) return;
  call->name = work.record.graph != 0 ? work.record.graph : hash_of(work.name, work.memo);
  --step->awaited_work;
}

// Some calls never get work, such as those of a capture. On other streams, a step's last work may
// start after the next one's first.
bool StepScout::is_whole(const ScoutedStep& step) const {
  const Nanoseconds since_end = joiner_->records().time() - step.end;
  return step.is_final ||
         (since_end > 0 && (step.awaited_work == 0 || latest_with_work_ - 1 > step.number ||
                            since_end > kLongestWaitForWork));
}

const StepCall* StepScout::find(int64_t step, Nanoseconds start, uint32_t correlation) {
  for (;; steps_.pop_front()) {
    while (joiner_ && (steps_.empty() || !is_whole(steps_.front()))) {
      if (!joiner_->advance()) joiner_.reset();
    }
    if (steps_.empty() || steps_.front().number > step) return nullptr;
    ScoutedStep& first = steps_.front();
    if (!std::exchange(first.is_final, true)) patterns_.match(first.calls);
    if (first.number == step) return first.find(start, correlation);
  }
}

}  // namespace gputape
