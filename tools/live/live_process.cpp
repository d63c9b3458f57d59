#include "tools/live/live_process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "tools/analysis/error_findings.hpp"
#include "tools/recording/ending.hpp"

namespace gputape::live {
namespace {

constexpr Nanoseconds kRecent = 10 * kSecond;
constexpr size_t kMostMarks = 64;

}  // namespace

LiveProcess::LiveProcess(const std::vector<std::string>& communication, OnStep on_step)
    : communication_(communication),
      on_step_(std::move(on_step)),
      time_(accounts_, [this](int64_t /*step*/, uint32_t account, Nanoseconds time) {
        totals_->idle[static_cast<size_t>(accounts_[account].cause)] += time;
      }) {}

void LiveProcess::describe(const ProcessRecording& process, Totals& totals, Nanoseconds base_time,
                           bool has_ended) {
  totals_ = &totals;
  id = process.id;
  rank = process.info.rank;
  world_size = process.info.world_size;
  name = rank == kNoRank ? process.label() : fmt::format("rank {}", rank);
  host = process.info.host.view;
  if (has_ended && ending.empty()) ending = ending_of(process).text;
  if (started == 0) started = process.first;
  base_time_ = base_time;
  is_light_ = process.info.is_light;
  gpu_errors = process.gpu_errors;
  std::erase_if(gpu_errors, is_harmless);
  // Not by its devices, whose records CUPTI holds back with its first work.
  has_gpu_ = process.info.cupti_version != 0 && process.traced("kernel");
  is_recording = !process.info.windowed ||
                 (!process.windows.empty() && process.windows.back().span.end == segment::kMaxTime);
  window_starts_.clear();
  for (const RecordedWindow& window : process.windows | std::views::reverse) {
    if (window.span.start - base_time > window_start_)
      window_starts_.push_back(window.span.start - base_time);
  }
  stalled_since = 0;
  if (!process.facts_block) return;
  process.facts_block->for_each<Stall>([&](const Stall& stall) {
    if (!stall.is_over)
      stalled_since = process.unix_time(std::max<Nanoseconds>(1, stall.since), process.facts_entry);
  });
}

// A pass numbers only the windows that it knows of, so the stretches are numbered here.
void LiveProcess::on_work(const WorkEvent& event) {
  for (; !window_starts_.empty() && window_starts_.back() <= event.times.start;
       window_starts_.pop_back()) {
    window_start_ = window_starts_.back();
    ++stretch_;
  }
  WorkEvent work = event;
  work.stretch = stretch_;
  const WorkClass kind = class_of(work, communication_);
  const GpuTime::Change change = gpus_.add_work(work, kind);
  time_.add_work(work, change, syncs_.add_work(work, kind, change));
  steps.add_work(work, kind);
  const uint32_t gpu = work.record.device % kMostGpusOfProcess;
  const Nanoseconds fresh = busy_[gpu].add(work.times);
  totals_->busy[gpu] += fresh;
  busy_of_all_ += fresh;
  totals_->kernels += work.kernel != nullptr ? 1 : 0;
  last_work = std::max(last_work, base_time_ + work.times.end);
}

void LiveProcess::on_call(const CallEvent& call) {
  syncs_.add_call(call);
  time_.host.add_call(call);
}

void LiveProcess::on_operator(const OperatorEvent& op) {
  time_.host.add_operator(op);
  if (is_light_ && op.is_outermost) steps.note_observed(op.range.step);
}

void LiveProcess::on_overhead(const Overhead& record, Timed times) {
  if (HostActivity::is_module_loading(record)) time_.host.add_module_loading(times);
}

void LiveProcess::on_counter(const CounterEvent& sample) {
  if (!(sample.value >= 0 && sample.value < 1e15)) return;
  if (const std::optional<Gauge> gauge = gauge_named(sample.name))
    telemetry[sample.device % kMostGpusOfProcess][*gauge] = sample.value;
  const auto bytes = static_cast<uint64_t>(sample.value);
  if (sample.name == kAllocatedCounter)
    memory[sample.device % kMostGpusOfProcess].allocated = bytes;
  if (sample.name == kReservedCounter) memory[sample.device % kMostGpusOfProcess].reserved = bytes;
}

// The GPU may have had work that is missing, so the time is not idle.
void LiveProcess::on_gap(const GapEvent& gap) {
  totals_->lost_records += gap.records;
  ++stretch_;
}

void LiveProcess::on_end(Span /*bounds*/) {
  steps.finish(!ending.empty() || !has_gpu_, [&](const LiveStep& step) {
    totals_->add_step(step.pace);
    on_step_(*this, step);
  });
  if (time_.elapsed == marks_.back().elapsed) return;
  marks_.push_back({time_.elapsed, busy_of_all_, time_.idle});
  while (marks_.size() > kMostMarks || time_.elapsed - marks_[1].elapsed >= kRecent)
    marks_.pop_front();
}

LiveProcess::Recent LiveProcess::recent() const {
  const Mark& then = marks_.front();
  Recent recent{time_.elapsed - then.elapsed};
  if (busy_.empty()) return recent;
  recent.busy = std::min(recent.elapsed, (busy_of_all_ - then.busy) / std::ssize(busy_));
  Ledger idle = time_.idle;
  for (uint32_t account = 0; account < then.idle.times.size(); ++account)
    idle.add(account, -then.idle.times[account]);
  if (const std::vector<LedgerEntry> causes = largest_first(idle, accounts_); !causes.empty())
    recent.top_cause = causes.front();
  return recent;
}

}  // namespace gputape::live
