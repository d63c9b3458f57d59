#pragma once

#include <vector>

#include "tools/progress.hpp"
#include "tools/recording/recording.hpp"
#include "tools/timeline/selection.hpp"
#include "tools/timeline/tally.hpp"
#include "tools/timeline/watcher.hpp"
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
  // If the writer keeps nothing, processes are read side by side, so watchers must share no state.
  [[nodiscard]] virtual bool is_seen() const { return true; }
  [[nodiscard]] virtual bool may_fill_up() const { return false; }
  [[nodiscard]] virtual bool is_full() const { return false; }
  // Asked once for each process, in order.
  virtual Watcher* watcher_for(const ProcessRecording& /*process*/) { return nullptr; }
  // Whether a process with no steps gets one that spans it, as TensorBoard's plug-in needs.
  [[nodiscard]] virtual bool needs_a_step() const { return false; }
  // Called now and then.
  virtual void note_progress(uint64_t /*records_done*/, uint64_t /*records_in_all*/) {}
};

// For those who only count or watch.
class Undrawn : public Destination, TraceWriter {
 public:
  TraceWriter& next_writer() override { return *this; }
  [[nodiscard]] bool is_seen() const override { return false; }
  void note_progress(uint64_t done, uint64_t total) override { progress_.show(done, total); }
  void hide_progress() { progress_.hide(); }

 private:
  void slice(const Slice& /*slice*/) override {}
  void instant(const Slice& /*slice*/) override {}
  void open(const Slice& /*slice*/) override {}
  void close(const Slice& /*slice*/) override {}
  void sample(const CounterTrack& /*track*/, Nanoseconds /*time*/, double /*value*/) override {}
  void finish() override {}

  Progress progress_;
};

// Gives a tally for each process.
std::vector<Tally> draw(const Recording& recording, const Choice& choice, Destination& destination);

}  // namespace gputape
