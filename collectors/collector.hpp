#pragma once

// The two sides of the line between a source of records and the recorder.

#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include "collectors/frame_table.hpp"
#include "collectors/loss_counters.hpp"
#include "writers/records.hpp"
#include "writers/segment/block_encoder.hpp"

namespace gputape {

struct StallReport {
  Stall stall;
  std::vector<PendingWork> pending;
  std::vector<BlockedCall> blocked;
};

// What a collector may ask of the recorder, on any thread.
class CollectorHost {
 public:
  // The clock with which CUPTI stamps its records, and so the clock of all of them.
  [[nodiscard]] virtual clockid_t clock() const = 0;
  virtual LossCounters& losses() = 0;

  // There is something to drain.
  virtual void wake() = 0;
  // Tells the user, once, and keeps it in the recording.
  virtual void warn(const std::string& message, bool cuts_short) = 0;

  // Remembers the calling thread's name when the thread ends.
  virtual void note_current_thread() = 0;
  virtual void name_thread(uint32_t thread, std::string name) = 0;
  // A program may set its rank after it has started CUDA. Call only on the job's threads.
  virtual void look_for_rank() = 0;
  virtual void add_fact(const Device& device) = 0;
  virtual void add_fact(const Context& context) = 0;
  // Waits a moment for it to reach the disk. Its texts must last as long as the process.
  virtual void save_stall(StallReport report) = 0;

 protected:
  ~CollectorHost() = default;
};

// Takes records on the encoding thread.
class RecordSink {
 public:
  RecordSink(segment::BlockEncoder& encoder, FrameTable& frames, std::function<void()> seal)
      : encoder_(encoder), frames_(frames), seal_(std::move(seal)) {}

  void add(const auto& record) {
    if constexpr (requires { record.origin; }) frames_.note_use(record.origin);
    encoder_.add(record);
    if (encoder_.full()) [[unlikely]] {
      seal_();
    }
  }

 private:
  segment::BlockEncoder& encoder_;
  FrameTable& frames_;
  std::function<void()> seal_;
};

// All of these are called on the encoding thread, and none may block. A collector lives as long
// as the process, since the job's threads may be in its callbacks until the very end.
class Collector {
 public:
  // Passes on a bounded share of what is waiting. True if more is.
  virtual bool drain(RecordSink& sink) = 0;

  // Asks the source for what it holds. The collector wakes the recorder when that is done.
  virtual void request_flush() {}
  [[nodiscard]] virtual bool is_flushing() const { return false; }

  // Adds what each block must carry. It may be called from within the sink's add().
  virtual void complete_block(segment::BlockEncoder& /*encoder*/) {}

  // The recording is ending though the job goes on: stop costing it anything. Counts as a flush.
  virtual void request_stop() = 0;

 protected:
  ~Collector() = default;
};

}  // namespace gputape
