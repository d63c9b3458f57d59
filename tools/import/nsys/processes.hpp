#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "tools/import/nsys/database.hpp"
#include "tools/import/process_folders.hpp"
#include "writers/segment/block_encoder.hpp"

namespace gputape::nsys {

// Of a globalTid. Its higher bits are the pid, and then the machine.
constexpr uint32_t thread_in(int64_t global) { return global & 0xffffff; }

// The records of one process, on their way to the spool.
class ProcessWriter {
 public:
  ProcessWriter(size_t index, int64_t global, BlockSpool& spool)
      : key(global >> 24), index_(index), spool_(spool) {}

  template <class Record>
  void store(const Record& record) {
    if constexpr (kIsActivity<Record>) {
      ++records;
      if (record.has_times() && (earliest == 0 || record.start < earliest)) earliest = record.start;
    }
    if constexpr (requires { record.thread; }) {
      if (record.thread != last_thread_) threads.insert(last_thread_ = record.thread);
    }
    encoder_.add(record);
    if (encoder_.full()) seal();
  }
  void seal();

  const int64_t key;
  uint64_t records = 0;
  Nanoseconds earliest = 0;
  std::set<uint32_t> threads;
  std::set<uint32_t> devices;
  std::map<uint32_t, uint32_t> device_of_context;
  std::map<uint32_t, std::string> thread_names;  // Given through NVTX.

 private:
  size_t index_;
  BlockSpool& spool_;
  segment::BlockEncoder encoder_;
  uint32_t last_thread_ = 0;
};

// The processes of an export that have events. Its other tables cover the whole machine.
class Processes {
 public:
  // For GPU metrics, which are of no process.
  static constexpr int64_t kOfMachine = 0;

  Processes(Database& database, BlockSpool& spool);

  // For a globalPid or globalTid.
  ProcessWriter& of(int64_t global);
  // Null if that process has no events.
  ProcessWriter* find(int64_t global);
  std::deque<ProcessWriter>& all() { return all_; }
  // From the recording's clock to Unix time.
  [[nodiscard]] Nanoseconds wall_offset() const;
  // On the recording's clock, which cannot be negative. No times if they are out of range.
  [[nodiscard]] Timed times(int64_t start, int64_t end);
  [[nodiscard]] Nanoseconds latest() const { return latest_; }
  // Each table runs from the start of the capture to its end, so no block should hold two.
  void end_table();

 private:
  BlockSpool& spool_;
  Nanoseconds epoch_ = 0;
  Nanoseconds latest_ = 0;
  std::deque<ProcessWriter> all_;
  std::map<int64_t, ProcessWriter*> by_key_;
};

}  // namespace gputape::nsys
