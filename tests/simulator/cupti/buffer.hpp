// One of the client's activity buffers, while CUPTI holds it.
#pragma once

#include <vector>

#include "tests/simulator/driver/activity.hpp"

namespace cudasim {

constexpr Nanos kNever = UINT64_MAX;

// When the GPU really runs a record's work. The record itself may carry other times.
struct Execution {
  Nanos start = 0;
  Nanos end = 0;
};

class Buffer {
 public:
  Buffer() = default;
  Buffer(uint8_t* data, size_t size) : data_(data), size_(size) {}

  bool exists() const { return data_ != nullptr; }
  bool fits(size_t bytes) const { return size_ - used_ >= bytes; }
  void append(const void* record, size_t bytes, Execution execution);

  // When its last record will be complete.
  Nanos finished_at() const { return finished_at_; }
  // Records of this kind that are unfinished at `time` stay so for ever.
  void strand(CUpti_ActivityKind kind, Nanos time);
  // Zeroes the timestamps that the GPU has not produced by `time`.
  void cut_short(Nanos time);

  // Gives the memory back to the client.
  void complete(CUpti_BuffersCallbackCompleteFunc callback);

 private:
  struct GpuRecord {
    uint8_t* record;
    Execution execution;
  };

  std::vector<uint8_t*> records() const;
  void shuffle();

  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  size_t used_ = 0;
  Nanos finished_at_ = 0;
  std::vector<GpuRecord> gpu_records_;
};

}  // namespace cudasim
