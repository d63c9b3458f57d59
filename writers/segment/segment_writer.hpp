#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <system_error>

#include "writers/segment/format.hpp"

namespace gputape::segment {

constexpr uint64_t kDefaultSegmentSize = 64'000'000;

// Appends the blocks of one process to numbered segments. Every call throws std::system_error if
// the write fails, and then leaves no part of the block behind.
class SegmentWriter {
 public:
  struct Options {
    // So that writing goes on after the process has changed its user or lowered its limits. Only
    // for a thread whose descriptors the job cannot close.
    bool keeps_file_open = false;
    // Is told of each failure, with its errno and how many came before. True to try again.
    std::function<bool(int error, int earlier_failures)> should_retry{};
  };

  explicit SegmentWriter(std::string process_folder)
      : SegmentWriter(std::move(process_folder), {false}) {}
  SegmentWriter(std::string process_folder, Options options);
  SegmentWriter(const SegmentWriter&) = delete;
  SegmentWriter& operator=(const SegmentWriter&) = delete;
  ~SegmentWriter() { finish_segment(); }

  // The block also opens each later segment, so it must hold the facts that those need.
  void write_facts(SealedBlock facts);
  void write_data(SealedBlock block);

  // The next write starts a new segment.
  void finish_segment();
  void note_deleted_segments() { flags_ |= kOlderSegmentsDeleted; }

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string segment_path() const;
  [[nodiscard]] uint64_t segment_size() const { return size_; }

 private:
  void begin_bytes();
  void add_framed(SealedBlock& block, uint16_t flags);
  void append(std::string_view bytes);
  int open_segment();
  int try_to_append(std::string_view bytes);

  std::string folder_;
  Options options_;
  int kept_file_ = -1;
  uint64_t process_;
  SealedBlock facts_;
  // Of the write under way. It is kept, since unmapping one would interrupt the job's threads.
  std::string bytes_;
  uint32_t segment_ = 0;
  uint64_t size_ = 0;
  uint32_t sequence_ = 0;
  uint64_t records_ = 0;
  uint16_t flags_ = 0;
};

}  // namespace gputape::segment
