#pragma once

#include <vector>

#include "tools/recording/recording.hpp"
#include "tools/timeline/tally.hpp"
#include "writers/timeline_events.hpp"

namespace gputape {

// Where a recording is drawn: one writer, or one after another.
class Destination {
 public:
  Destination() = default;
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  virtual ~Destination() = default;

  // Valid until the next call. Whoever implements this also finishes the writers.
  virtual TraceWriter& next_writer() = 0;
  [[nodiscard]] virtual bool may_fill_up() const { return false; }
  [[nodiscard]] virtual bool is_full() const { return false; }
  // Called now and then.
  virtual void note_progress(uint64_t /*records_done*/, uint64_t /*records_in_all*/) {}
};

// Gives a tally for each process.
std::vector<Tally> draw(const Recording& recording, Span window, Destination& destination);

}  // namespace gputape
