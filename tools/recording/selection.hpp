#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/capture.hpp"
#include "tools/recording/recording.hpp"

namespace gputape {

// The part of a recording that the user wants.
struct Filter {
  [[nodiscard]] bool has_time_range() const {
    return time_range.start != 0 || time_range.end != Span().end;
  }

  Span time_range;  // Takes whatever overlaps it. The others go by when work was launched.
  std::optional<StepRange> steps{};
  std::optional<std::string> label{};
  std::optional<std::string> capture{};
  std::vector<std::string> communication{};  // Parts of the names of the user's own such kernels.
  bool infers_launchers = true;              // Of a light recording, which is then read twice.
};

// The blocks that a growing recording has gained since it was last read, by sequence number.
struct NewBlocks {
  // Read again before them, for the launches of their work: several times what a launch queue
  // holds.
  static constexpr uint64_t kRecordsOfContext = 16'000;

  uint64_t first = 0;
  uint64_t end = UINT64_MAX;
  bool are_last = true;  // No more will come.
};

// The stretches of one process's host time that are chosen, and lie in its windows.
class Selection {
 public:
  static constexpr int32_t kOutside = -1;

  Selection(const ProcessRecording& process, Nanoseconds base_time, const Filter& filter);
  Selection(const ProcessRecording& process, Nanoseconds base_time, NewBlocks blocks)
      : Selection(process, base_time, Filter()) {
    new_blocks_ = blocks;
    infers_launchers_ = false;
  }

  [[nodiscard]] bool empty() const { return !is_everything_ && spans_.empty(); }
  // What has to be read.
  [[nodiscard]] Span bounds() const { return bounds_; }
  [[nodiscard]] Span time_range() const { return time_range_; }
  // Whether the user has chosen work by when it was launched.
  [[nodiscard]] bool goes_by_launch() const { return goes_by_launch_; }
  // Whether calls were recorded only to tell which work belongs to the windows.
  [[nodiscard]] bool hides_calls() const { return hides_calls_; }

  [[nodiscard]] bool infers_launchers() const { return infers_launchers_; }

  [[nodiscard]] bool is_of_new_blocks() const { return new_blocks_.has_value(); }
  [[nodiscard]] uint64_t first_new_block() const { return new_blocks_ ? new_blocks_->first : 0; }
  // Such a block is read only to explain the records of others. Its own count at another time.
  [[nodiscard]] bool is_context(const BlockEntry& block) const {
    return new_blocks_ && (block.header.sequence < new_blocks_->first ||
                           block.header.sequence >= new_blocks_->end);
  }
  // If not, a range that is still open will come again, finished.
  [[nodiscard]] bool ends_recording() const { return !new_blocks_ || new_blocks_->are_last; }

  [[nodiscard]] int32_t stretch_at(Nanoseconds time) const {
    return is_everything_ ? 0 : search(time);
  }
  // For a range: whether it begins in a stretch, or has a good part in common with one.
  [[nodiscard]] bool shows(Nanoseconds start, Nanoseconds end) const {
    return is_everything_ || touches(start, end);
  }

 private:
  void narrow_to(std::vector<Span> spans);
  [[nodiscard]] int32_t search(Nanoseconds time) const;
  [[nodiscard]] bool touches(Nanoseconds start, Nanoseconds end) const;

  bool is_everything_ = true;
  bool goes_by_launch_ = false;
  bool hides_calls_ = false;
  bool infers_launchers_ = false;
  std::vector<Span> spans_;  // In order, and apart.
  Span bounds_;
  Span time_range_;
  std::optional<NewBlocks> new_blocks_;
};

}  // namespace gputape
