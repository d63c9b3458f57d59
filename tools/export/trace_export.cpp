#include "tools/export/trace_export.hpp"

#include <algorithm>
#include <list>
#include <queue>
#include <tuple>
#include "common/units.hpp"
#include "tools/export/gpu_tracks.hpp"
#include "tools/export/host_tracks.hpp"
#include "tools/model/joiner.hpp"

namespace gputape {
namespace {

constexpr uint64_t kRecordsPerProgress = 16384;
// How far one process may run ahead of the others, in a split output.
constexpr Nanoseconds kTurn = kMillisecond;

// The sink that draws one process, with the joiner that feeds it.
class ProcessTrace final : public EventSink {
 public:
  ProcessTrace(const ProcessRecording& process, const Filter& filter, Canvas& canvas,
               ReadStats& stats, Symbolizer& symbolizer, bool needs_a_step)
      : joiner(process, canvas.base_time(), Selection(process, canvas.base_time(), filter), *this,
               stats, symbolizer),
        stats_(stats),
        needs_a_step_(needs_a_step),
        arrows_(canvas),
        host_(process, canvas, arrows_),
        gpu_(process, canvas, arrows_) {}

  [[nodiscard]] Nanoseconds time() const { return joiner.records().time(); }
  void end_part() { gpu_.close_annotations(); }

  void on_call(const CallEvent& call) override { host_.add(call); }
  void on_work(const WorkEvent& work) override { gpu_.add(work); }
  void on_work_out_of_range(const WorkEvent& work) override { gpu_.count(work); }
  void on_wait(const WaitEvent& wait) override { gpu_.add(wait); }
  void on_range(const RangeEvent& range) override { host_.add(range); }
  void on_operator(const OperatorEvent& op) override { host_.add(op.range, &op); }
  void on_step(const StepEvent& step) override { host_.add(step); }
  void on_counter(const CounterEvent& sample) override {
    sample.device == kNoId ? host_.add(sample) : gpu_.add(sample);
  }
  void on_stack_sample(const StackSampleEvent& sample) override { host_.add(sample); }
  void on_gap(const GapEvent& gap) override { host_.add(gap); }
  void on_overhead(const Overhead& overhead, Timed times) override { host_.add(overhead, times); }
  void on_context_change(const ContextChange& change, Nanoseconds time) override {
    host_.add(change, time);
  }
  void on_thread_name(const ThreadName& name) override { host_.name_thread(name); }
  void on_end(Span bounds) override {
    host_.finish();
    if (needs_a_step_) host_.add_step_if_none(bounds);
    gpu_.finish();
    stats_.arrows_cut += arrows_.cut();
  }

  Joiner joiner;

 private:
  ReadStats& stats_;
  const bool needs_a_step_;
  LaunchArrows arrows_;
  HostTracks host_;
  GpuTracks gpu_;
};

}  // namespace

std::vector<ReadStats> export_trace(const Recording& recording, const Filter& filter,
                                    Destination& destination) {
  std::vector<ReadStats> stats(recording.processes.size());
  Canvas canvas(recording, filter.time_range);
  canvas.draw_on(destination.next_writer());
  Symbolizer symbolizer;
  std::list<ProcessTrace> traces;
  uint64_t total = 0;
  for (size_t index = 0; index < stats.size(); ++index) {
    traces.emplace_back(recording.processes[index], filter, canvas, stats[index], symbolizer,
                        destination.needs_a_step());
    total += traces.back().joiner.records().blocks().records();
  }

  // The parts of a split output are stretches of time, so there the processes take turns.
  // Otherwise each is drawn to its end, and memory holds only one.
  const bool in_turns = destination.may_fill_up();
  using Turn = std::tuple<Nanoseconds, size_t, std::list<ProcessTrace>::iterator>;
  const auto is_later = [](const Turn& one, const Turn& other) {
    return std::tie(std::get<0>(one), std::get<1>(one)) >
           std::tie(std::get<0>(other), std::get<1>(other));
  };
  std::priority_queue<Turn, std::vector<Turn>, decltype(is_later)> turns;
  for (auto trace = traces.begin(); trace != traces.end(); ++trace)
    turns.emplace(in_turns ? trace->time() : 0, turns.size(), trace);
  for (uint64_t done = 0; !turns.empty();) {
    const auto [time, index, current] = turns.top();
    turns.pop();
    const RecordStream& records = current->joiner.records();
    bool has_more = true;
    while (has_more && (!in_turns || current->time() <= time + kTurn)) {
      if (in_turns && destination.is_full()) {
        for (ProcessTrace& trace : traces) trace.end_part();
        canvas.draw_on(destination.next_writer());
      }
      const uint64_t read_before = records.records_read();
      has_more = current->joiner.advance();
      if (records.records_read() != read_before && ++done % kRecordsPerProgress == 0)
        destination.note_progress(done, total);
    }
    has_more ? turns.emplace(current->time(), index, current) : void(traces.erase(current));
  }
  return stats;
}

}  // namespace gputape
