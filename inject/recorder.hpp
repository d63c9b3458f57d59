#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "collectors/collector.hpp"
#include "collectors/thread_queues.hpp"
#include "collectors/threads.hpp"
#include "common/runner_link.hpp"
#include "inject/disk_writer.hpp"
#include "inject/facts.hpp"
#include "inject/segment_store.hpp"
#include "inject/thread_names.hpp"

namespace gputape {

// How --memory-limit is shared out.
struct MemoryShares {
  explicit MemoryShares(uint64_t limit);

  size_t cupti;
  size_t thread_queues;
  size_t open_ranges;
  size_t frames;
  size_t disk_queue;
};

// One process's recording. Its encoding thread drains the collectors into blocks and hands them
// to the DiskWriter, and never waits for CUPTI or the disk. It is never destroyed.
class Recorder final : public CollectorHost {
 public:
  // Makes no file and no thread. Call it on a thread of the job.
  explicit Recorder(const Settings& settings);

  // Starts the threads, and waits briefly for the folder, so that even a process that is killed
  // at once leaves a trace of itself. False if nothing can be recorded. One thread at a time.
  bool start();
  void add_collector(Collector& collector);
  Facts& facts() { return facts_; }

  ChunkPool& chunks() { return chunks_; }
  FrameTable& frames() { return frames_; }
  [[nodiscard]] std::string folder() const { return store_.folder(); }
  [[nodiscard]] bool has_started() const { return started_; }
  [[nodiscard]] bool has_ended() const { return ended_; }
  [[nodiscard]] uint64_t records() const { return records_; }
  [[nodiscard]] uint64_t lost_records() const { return lost_records_; }

  // Each gives up after a time, and takes no lock, so the exiting thread may call them.
  bool flush_and_wait(int64_t patience);
  void finish(int exit_status);

  [[nodiscard]] clockid_t clock() const override { return clock_; }
  LossCounters& losses() override { return losses_; }
  void wake() override { wakeup_.notify(); }
  void warn(const std::string& message, bool cuts_short) override;
  void note_current_thread() override { thread_names_.note_current_thread(); }
  void name_thread(uint32_t thread, std::string name) override {
    thread_names_.give_name(thread, std::move(name));
  }
  void look_for_rank() override;
  void add_fact(const Device& device) override { facts_.add(device); }
  void add_fact(const Context& context) override { facts_.add(context); }
  void save_stall(StallReport report) override;

 private:
  void stop(const std::string& message);
  void for_each_collector(auto use);

  void run();
  void record_until_end();
  bool drain();
  void flush(int64_t patience);
  void seal();
  void hand_over_facts();
  void answer_runner(uint32_t request);
  void write_end();
  [[nodiscard]] segment::ClockPair now() const;

  const Settings& settings_;
  const clockid_t clock_;
  Facts facts_;
  ThreadNames thread_names_;
  LossCounters losses_;
  ChunkPool chunks_;
  FrameTable frames_;
  SegmentStore store_;
  DiskWriter disk_;
  RunnerLink* runner_;
  std::array<std::atomic<Collector*>, 4> collectors_{};

  Wakeup wakeup_;
  std::atomic<bool> started_{false};
  std::atomic<bool> stopping_{false};
  std::atomic<bool> exiting_{false};
  std::atomic<int> exit_status_{0};
  std::atomic<uint64_t> flushes_wanted_{0};
  std::atomic<uint64_t> flushes_done_{0};
  std::atomic<bool> ended_{false};
  std::atomic<uint64_t> records_{0};
  std::atomic<uint64_t> lost_records_{0};

  // For the encoding thread alone.
  segment::BlockEncoder encoder_;
  segment::BlockEncoder facts_encoder_;
  RecordSink sink_{encoder_, frames_, [this] { seal(); }};
  bool is_last_flush_ = false;
  bool has_reported_drops_ = false;
};

}  // namespace gputape
