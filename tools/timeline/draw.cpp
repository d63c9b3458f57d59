#include "tools/timeline/draw.hpp"

#include <algorithm>
#include <list>

#include "common/units.hpp"
#include "tools/timeline/timeline.hpp"

namespace gputape {
namespace {

constexpr uint64_t kStepsPerProgress = 16384;
// How far one process may run ahead of the others, in a split output.
constexpr Nanoseconds kTurn = kMillisecond;

}  // namespace

std::vector<Tally> draw(const Recording& recording, const Choice& choice,
                        Destination& destination) {
  std::vector<Tally> tallies(recording.processes.size());
  Canvas canvas(recording, choice.window);
  canvas.draw_on(destination.next_writer());
  std::list<Timeline> timelines;
  uint64_t total = 0;
  for (size_t index = 0; index < tallies.size(); ++index) {
    const ProcessRecording& process = recording.processes[index];
    Timeline& timeline =
        timelines.emplace_back(process, Selection(process, recording.base_time, choice), canvas,
                               tallies[index], destination.watcher_for(process));
    if (destination.needs_a_step()) timeline.ensure_a_step();
    total += timeline.records().records_to_read();
  }

  // The parts of a split output are stretches of time, so there the processes take turns.
  // Otherwise each is drawn to its end, and memory holds only one.
  const bool in_turns = destination.may_fill_up();
  const auto time_of = [](const Timeline& timeline) { return timeline.records().time(); };
  uint64_t done = 0;
  for (uint64_t steps = 0; !timelines.empty();) {
    const auto current =
        in_turns ? std::ranges::min_element(timelines, {}, time_of) : timelines.begin();
    const Nanoseconds until = time_of(*current) + kTurn;
    const uint64_t read_before = current->records().records_read();
    bool has_more = true;
    while (has_more && (!in_turns || time_of(*current) <= until)) {
      if (in_turns && destination.is_full()) {
        for (Timeline& timeline : timelines) timeline.end_part();
        canvas.draw_on(destination.next_writer());
      }
      has_more = current->step();
      if (++steps % kStepsPerProgress == 0) {
        destination.note_progress(done + current->records().records_read() - read_before, total);
      }
    }
    done += current->records().records_read() - read_before;
    if (!has_more) timelines.erase(current);
  }
  return tallies;
}

}  // namespace gputape
