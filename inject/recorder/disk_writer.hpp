#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "collectors/core/wakeup.hpp"
#include "inject/recorder/segment_store.hpp"

namespace gputape {

// The thread that writes segments, and the bounded queue of compressed blocks before it.
class DiskWriter {
 public:
  // `stop` ends the recording with a message.
  DiskWriter(SegmentStore& store, size_t memory_budget,
             std::function<void(const std::string&)> stop)
      : store_(store), budget_(memory_budget), stop_(std::move(stop)) {}

  void start(const Process& process);

  // For the encoding thread. Adding never fails or waits, so ask for room first.
  [[nodiscard]] bool has_room() const { return queued_bytes_ < budget_; }
  void add_facts(segment::SealedBlock block) { add({Kind::Facts, std::move(block)}); }
  void add_data(segment::SealedBlock block) { add({Kind::Data, std::move(block)}); }
  void add_close() { add({Kind::Close, {}}); }

  // For any thread. Everything added before added() was read is on disk once done() reaches it.
  [[nodiscard]] uint64_t added() const { return added_; }
  [[nodiscard]] uint64_t done() const { return done_; }
  [[nodiscard]] uint64_t queued_records() const { return queued_records_; }

 private:
  enum class Kind : uint8_t { Facts, Data, Close };
  struct Item {
    Kind kind;
    segment::SealedBlock block;
  };

  static size_t memory_of(const Item& item);
  void add(Item item);
  Item next();
  void attempt(const auto& write);
  void run(const Process& process);

  SegmentStore& store_;
  const size_t budget_;
  const std::function<void(const std::string&)> stop_;
  Wakeup wakeup_;
  std::mutex mutex_;
  std::deque<Item> queue_;
  std::atomic<size_t> queued_bytes_{0};
  std::atomic<uint64_t> queued_records_{0};
  std::atomic<uint64_t> added_{0};
  std::atomic<uint64_t> done_{0};
};

}  // namespace gputape
