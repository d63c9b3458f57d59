#include "tools/model/join.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include "tools/io/parallel.hpp"
#include "tools/model/joiner.hpp"

namespace gputape {
namespace {

constexpr uint64_t kRecordsPerProgress = 16384;
// Each holds one process's blocks and recent calls, and together they must stay under 256 MB.
constexpr size_t kMostThreads = 3;
// Inferring launchers takes a second joiner.
constexpr size_t kMostThreadsThatInfer = 2;

}  // namespace

std::vector<ReadStats> join(const Recording& recording, const Filter& filter,
                            const SinkFor& sink_for, const OnProgress& on_progress) {
  std::vector<ReadStats> stats(recording.processes.size());
  std::vector<Selection> selections;
  std::vector<EventSink*> sinks;
  uint64_t total = 0;
  for (const ProcessRecording& process : recording.processes) {
    sinks.push_back(&sink_for(process));
    const Selection& selection = selections.emplace_back(process, recording.base_time, filter);
    total += BlockQueue(process, recording.base_time, selection).records();
  }

  std::mutex progress;
  uint64_t done = 0;
  std::atomic<size_t> next{0};
  const bool infers = std::ranges::any_of(selections, &Selection::infers_launchers);
  in_parallel(
      threads_for(stats.size(), infers ? kMostThreadsThatInfer : kMostThreads),
      [&](size_t /*thread*/) {
        Symbolizer symbolizer;
        for (size_t index = next++; index < stats.size(); index = next++) {
          Joiner joiner(recording.processes[index], recording.base_time,
                        std::move(selections[index]), *sinks[index], stats[index], symbolizer);
          for (uint64_t counted = 0; joiner.advance();) {
            if (joiner.records().records_read() < counted + kRecordsPerProgress || !on_progress)
              continue;
            counted += kRecordsPerProgress;
            const std::scoped_lock lock(progress);
            on_progress(done += kRecordsPerProgress, total);
          }
        }
      });
  return stats;
}

std::vector<ReadStats> count_records(const Recording& recording, const OnProgress& on_progress) {
  EventSink nowhere;
  Filter all;
  all.infers_launchers = false;
  return join(
      recording, all, [&](const ProcessRecording& /*process*/) -> EventSink& { return nowhere; },
      on_progress);
}

void join_new_events(GrowingRecording& recording, Nanoseconds written_by, const SinkFor& sink_for) {
  Symbolizer symbolizer;
  for (const auto& [process, blocks, missing_records] : recording.look(written_by)) {
    const Nanoseconds base_time = recording.base_time();
    EventSink& sink = sink_for(process);
    if (missing_records != 0) sink.on_gap({GapEvent::Cause::Missing, missing_records, {}});
    ReadStats stats;
    Joiner joiner(process, base_time, Selection(process, base_time, blocks), sink, stats,
                  symbolizer);
    while (joiner.advance()) {
    }
  }
}

}  // namespace gputape
