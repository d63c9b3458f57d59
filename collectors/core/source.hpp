#pragma once

#include <atomic>
#include <functional>
#include "collectors/core/frame_table.hpp"
#include "collectors/core/source_host.hpp"
#include "collectors/core/source_links.hpp"
#include "common/settings.hpp"
#include "writers/segment/block_encoder.hpp"

namespace gputape {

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

class ChunkPool;

// What every source is made with. All of it lasts as long as the process.
struct SourceContext {
  SourceHost& host;
  SourceLinks& links;
  const Settings& settings;
  FrameTable& frames;
  ChunkPool& chunks;
};

// What the windows want of the sources.
struct Demand {
  bool operator==(const Demand&) const = default;

  TraceSet in_windows;    // That are open or warming up.
  TraceSet with_run_out;  // That, and what closed windows need until their GPU work is done.
  // Of Traced::Ops, only record_function's ranges are wanted for now, even for graphs to come.
  bool skips_operators = false;
};

// Something that records are made from. A source lives as long as the process, since the job's
// threads may be in its callbacks until the very end.
class Source {
 public:
  // These three are for the switcher's thread, which holds no lock and may call the loader.

  // Turns on what is demanded, and off what is not. It comes a few times a second even with no
  // change, since the job may have loaded the library that the source observes.
  virtual void switch_to(Demand /*demand*/) {}
  // Stands for all that the job has started so far.
  virtual uint64_t mark_work() { return 0; }
  virtual bool has_delivered(uint64_t /*mark*/) { return true; }

  // The rest are for the encoding thread, and none may block.

  // Passes on a bounded share of what is waiting. True if more is.
  virtual bool drain(RecordSink& /*sink*/) { return false; }
  // Asks for what a library holds back. The source wakes the recorder when that is done.
  virtual void request_flush() {}
  [[nodiscard]] virtual bool is_flushing() const { return false; }
  // Adds what each block must carry. It may be called from within the sink's add().
  virtual void complete_block(segment::BlockEncoder& /*encoder*/) {}
  // The recording is ending though the job goes on: stop costing it anything. Counts as a flush.
  virtual void request_stop() {}

 protected:
  ~Source() = default;
};

// A source whose working part is made only once the job uses the library that it observes.
template <class Part>
class DeferredSource : public Source {
 public:
  // Null until then.
  [[nodiscard]] Part* part() const { return part_.load(std::memory_order_acquire); }

  bool drain(RecordSink& sink) final { return part() != nullptr && part()->drain(sink); }
  void request_flush() final {
    if (Part* made = part()) made->request_flush();
  }
  [[nodiscard]] bool is_flushing() const final {
    return part() != nullptr && part()->is_flushing();
  }
  void complete_block(segment::BlockEncoder& encoder) final {
    if (Part* made = part()) made->complete_block(encoder);
  }
  void request_stop() final {
    is_stopped_ = true;
    if (Part* made = part_) made->request_stop();
  }

 protected:
  ~DeferredSource() = default;

  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  void set_part(Part& made) {
    part_ = &made;
    if (is_stopped_) made.request_stop();
  }

 private:
  std::atomic<Part*> part_{nullptr};
  std::atomic<bool> is_stopped_{false};
};

}  // namespace gputape
