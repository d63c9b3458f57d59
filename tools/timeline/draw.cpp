#include "tools/timeline/draw.hpp"

#include <algorithm>
#include <deque>
#include <list>
#include <mutex>

#include "common/units.hpp"
#include "tools/parallel.hpp"
#include "tools/timeline/timeline.hpp"

namespace gputape {
namespace {

constexpr uint64_t kStepsPerProgress = 16384;
// How far one process may run ahead of the others, in a split output.
constexpr Nanoseconds kTurn = kMillisecond;
// Each holds one process's blocks and recent calls, and together they must stay under 256 MB.
constexpr size_t kMostThreads = 3;

// The processes that one thread draws.
struct Drawing {
  Drawing(const Recording& recording, Span window, bool is_seen)
      : canvas(recording, window, is_seen) {}

  // The parts of a split output are stretches of time, so there the processes take turns.
  // Otherwise each is drawn to its end, and memory holds only one.
  void run(Destination& destination, const auto& count_records) {
    const bool in_turns = destination.may_fill_up();
    const auto time_of = [](const Timeline& timeline) { return timeline.records().time(); };
    uint64_t uncounted = 0;
    for (uint64_t steps = 0; !timelines.empty();) {
      const auto current =
          in_turns ? std::ranges::min_element(timelines, {}, time_of) : timelines.begin();
      const Nanoseconds until = time_of(*current) + kTurn;
      bool has_more = true;
      while (has_more && (!in_turns || time_of(*current) <= until)) {
        if (in_turns && destination.is_full()) {
          for (Timeline& timeline : timelines) timeline.end_part();
          canvas.draw_on(destination.next_writer());
        }
        const uint64_t read_before = current->records().records_read();
        has_more = current->step();
        uncounted += current->records().records_read() - read_before;
        if (++steps % kStepsPerProgress == 0) count_records(std::exchange(uncounted, 0));
      }
      if (!has_more) timelines.erase(current);
    }
  }

  Canvas canvas;
  std::list<Timeline> timelines;
};

}  // namespace

std::vector<Tally> draw(const Recording& recording, const Choice& choice,
                        Destination& destination) {
  std::vector<Tally> tallies(recording.processes.size());
  const size_t threads = destination.is_seen() ? 1 : threads_for(tallies.size(), kMostThreads);
  std::deque<Drawing> drawings;
  while (drawings.size() < threads) {
    drawings.emplace_back(recording, choice.window, destination.is_seen())
        .canvas.draw_on(destination.next_writer());
  }
  uint64_t total = 0;
  for (size_t index = 0; index < tallies.size(); ++index) {
    const ProcessRecording& process = recording.processes[index];
    Drawing& drawing = drawings[index % threads];
    Timeline& timeline = drawing.timelines.emplace_back(
        process, Selection(process, recording.base_time, choice), drawing.canvas, tallies[index],
        destination.watcher_for(process));
    if (destination.needs_a_step()) timeline.ensure_a_step();
    total += timeline.records().records_to_read();
  }

  std::mutex progress;
  uint64_t done = 0;
  in_parallel(threads, [&](size_t thread) {
    drawings[thread].run(destination, [&](uint64_t records) {
      const std::scoped_lock lock(progress);
      destination.note_progress(done += records, total);
    });
  });
  return tallies;
}

}  // namespace gputape
