#include "tools/analysis/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

constexpr size_t kFewestRows = 1000;
constexpr size_t kAccountsInAll = 16384;
constexpr size_t kMostLabels = 32;
constexpr size_t kLongestLabel = 256;

}  // namespace

Profile::Profile(const Recording& recording, const ProcessRecording& process, const Filter& filter,
                 std::span<const Grouping> groupings)
    : process(process),
      accounts(std::clamp<size_t>(kAccountsInAll / recording.processes.size(), 32, 1024)),
      time(accounts, [this](int64_t step, uint32_t account,
                            Nanoseconds idle) { pace_.add_idle(step, account, idle); }),
      collectives(process, filter, recording.processes.size()),
      memory(std::ranges::count(groupings, Grouping::Step) != 0
                 ? std::max<size_t>(256, kRowsInAll / recording.processes.size())
                 : 256),
      kernel_times(std::clamp<size_t>(kRowsInAll / recording.processes.size(), 128, 4096)),
      filter_(filter),
      pace_(process.is_imported() ? -1 : process.first - recording.base_time,
            {[this](const Step& step, int32_t stretch, uint32_t thread) {
               begin_step(step, stretch, thread);
             },
             [this](FinishedStep step) { finish_step(std::move(step)); }}) {
  time.host.on_activity = [this](Timed times, uint32_t thread, Cause cause) {
    replay.add_activity(times, thread, cause);
  };
  pace_.is_cut = process.is_imported() && std::ranges::any_of(process.notices, &Notice::cuts_short);
  // An import may begin anywhere, and its first iteration that we can tell is no start-up.
  is_past_step_0_ = process.is_imported() && process.has_inferred_steps;
  for (const Grouping grouping : groupings)
    rows.emplace_back(grouping, std::max(kFewestRows, kRowsInAll / recording.processes.size() /
                                                          groupings.size()));
}

// A job loads its modules and weights up to the end of step 0, so findings leave that part out if
// more steps follow.
void Profile::on_work(const WorkEvent& work) {
  if (!is_past_step_0_) {
    has_step_0_ = has_step_0_ || work.step == 0;
    is_past_step_0_ = has_step_0_ && work.step > 0;
    if (is_past_step_0_) {
      bottlenecks.end_start_up(gpus);
      replay.restart();
      time.end_start_up(pace_.start_of(work.step));
    }
  }
  const WorkClass kind = class_of(work, filter_.communication);
  uint32_t& account = traits_of(work).account;
  if (account == 0) account = accounts.index_of(Cause::Work, work.name);
  pace_.add_work(work, account);
  const GpuTime::Change change = gpus.add_work(work, kind);
  time.add_work(work, change, bottlenecks.add_work(work, kind, change));
  pace_.finish_steps(false);
  work_time += work.times.end - work.times.start;
  if (work.step != kNoStep) work_time_in_steps += work.times.end - work.times.start;
  if (work.launcher == nullptr || !work.launcher->op) {
    unattributed_work_time += work.times.end - work.times.start;
  } else if (work.launcher->is_inferred) {
    inferred_work_time += work.times.end - work.times.start;
  }
  if (kind == WorkClass::Communication) collectives.add(work);
  if (kind == WorkClass::Compute && work.kernel != nullptr) kernel_times.add(work);
  hardware.add_work(work);
  latest_step_ = work.step;
  for (Rows& table : rows) table.add_work(work, kind);
  products_.add_work(work, kind);
  replay.add_work(work,
                  work.step >= (process.is_imported() ? 0 : 1) ? pace_.start_of(work.step) : -1);
}

void Profile::on_step(const StepEvent& step) {
  pace_.add_step(step);
  memory.begin_step(step);
  if (step.stretch != Selection::kOutside) tracing_cost.add_traced(step, step.stretch);
}

void Profile::on_counter(const CounterEvent& sample) {
  if (sample.duration != 0) return hardware.add_sample(sample);
  const std::optional<Gauge> gauge = gauge_named(sample.name);
  if (!gauge) return memory.add_counter(sample);
  const auto gpu = gpus.each.find(sample.device);
  if (gauge == Gauge::Energy) energy.add_reading(sample, gpu != gpus.each.end());
  throttling[sample.device % kMostGpusOfProcess].add_reading(
      *gauge, sample.value, sample.time, gpu != gpus.each.end() ? gpu->second.busy.total : 0,
      latest_step_);
}

void Profile::on_other_work(Timed times) {
  time.add_other_work(times);
  bottlenecks.add_other_work(times);
}

void Profile::on_call(const CallEvent& call) {
  bottlenecks.add_call(call);
  time.host.add_call(call);
  replay.add_call(call);
}

void Profile::on_range(const RangeEvent& range) {
  if (range.record.kind == RangeKind::Mark) return memory.add_mark(range);
  time.host.add_range(range);
  for (Rows& table : rows) table.add_range(range);
}

void Profile::on_operator(const OperatorEvent& op) {
  pace_.add_operator(op);
  time.host.add_operator(op);
  products_.add_operator(op);
  for (Rows& table : rows) table.add_operator(op);
}

void Profile::on_overhead(const Overhead& record, Timed times) {
  if (record.name.view == "Command Buffer Full") {
    queue_full.add(times);
  } else if (HostActivity::is_module_loading(record)) {
    module_loading.add(times);
    time.host.add_module_loading(times);
  } else {
    overhead.add(times);
  }
}

void Profile::on_end(Span /*bounds*/) {
  // A stretch of time may lie wholly in a stall.
  if (!gpus.pooled.empty() || (filter_.has_time_range() && !process.devices.empty())) time.finish();
  pace_.finish_steps(true);
  memory.finish();
  energy.finish();
  tracing_cost.finish();
  hardware.finish();
  if (gpus.each.empty()) return;
  const auto card = process.devices.find(gpus.each.begin()->first);
  if (card == process.devices.end()) return;
  products_.set_peaks(card->second.name.view);
  for (Rows& table : rows) table.set_peaks(card->second.name.view);
}

void Profile::add_to_rows(Grouping grouping, const Row& row) {
  const auto table = std::ranges::find(rows, grouping, &Rows::grouping);
  if (table != rows.end()) table->add(row);
}

void Profile::add_match(const CollectiveLog::Entry& entry, Nanoseconds skew, Nanoseconds transfer) {
  if (entry.size_name == 0) return;
  add_to_rows(Grouping::Collective, {.name = collectives.size_names[entry.size_name],
                                     .matched = 1,
                                     .skew = skew,
                                     .transfer = transfer});
}

std::optional<Throughput> Profile::throughput() const {
  return is_light() ? std::nullopt : products_.throughput(gpus.each.size());
}

// What a recorded job does before its first GPU work is start-up, though step 0 may span it.
void Profile::begin_step(Step step, int32_t stretch, uint32_t thread) {
  if (step.number == 0 && !process.is_imported()) return;
  step.times = {std::max(step.times.start, filter_.time_range.start),
                std::min(step.times.end, filter_.time_range.end)};
  if (stretch != Selection::kOutside) time.add_step(step, stretch, thread);
}

void Profile::finish_step(FinishedStep step) {
  step.on_host.label.resize(std::min(step.on_host.label.size(), kLongestLabel));
  if (process.info.is_light && step.has_operators) label_as_observed(step.on_host);
  const Step& host = step.on_host;
  const std::string& label = host.label;
  products_.add_step(step);
  if (!step.is_evaluation) {
    ++step_count;
    for (Rows& table : rows) table.add_step(host.number, host.times.end - host.times.start);
    if (host.unfinished) return;
    series.add(step, accounts);
    energy.add_step(host.number, {step.finished_at - step.pace, step.finished_at});
    if (label.empty() || process.has_inferred_steps) slowdown.add(step);
  }
  if (on_step_finished) on_step_finished(step);
  steps[steps.size() < kMostLabels || steps.contains(label) ? label : std::string(Rows::kOthers)]
      .add(step);
}

std::string Profile::name() const {
  return process.info.rank == kNoRank ? process.label() : fmt::format("rank {}", process.info.rank);
}

std::string Profile::light_text(std::string_view whose) const {
  return fmt::format("{} of the GPU's work{} has inferred operators, and {} has none",
                     share_text(inferred_work_time, work_time), whose,
                     share_text(unattributed_work_time, work_time));
}

const Rows& Profile::rows_by(Grouping grouping) const {
  return *std::ranges::find(rows, grouping, &Rows::grouping);
}

const StepTimes* Profile::main_steps() const {
  if (steps.empty()) return nullptr;
  return &std::ranges::max_element(steps, {}, [](const auto& entry) {
            return std::pair(entry.first.empty(), entry.second.pace.count);
          })->second;
}

}  // namespace gputape
