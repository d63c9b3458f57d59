#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "collectors/threads.hpp"
#include "inject/segment_store.hpp"

namespace gputape {

// The only thread that touches the disk, and the bounded queue of compressed blocks before it.
class DiskWriter {
 public:
  DiskWriter(SegmentStore& store, size_t memory_budget) : store_(store), budget_(memory_budget) {}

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
  void run(const Process& process);

  SegmentStore& store_;
  const size_t budget_;
  Wakeup wakeup_;
  std::mutex mutex_;
  std::deque<Item> queue_;
  std::atomic<size_t> queued_bytes_{0};
  std::atomic<uint64_t> queued_records_{0};
  std::atomic<uint64_t> added_{0};
  std::atomic<uint64_t> done_{0};
};

}  // namespace gputape
