#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/capture.hpp"
#include "tools/recording/recording.hpp"

namespace gputape {

// The part of a recording that the user wants.
struct Choice {
  [[nodiscard]] bool has_window() const { return window.start != 0 || window.end != Span().end; }

  Span window;  // Takes whatever overlaps it. The others go by when work was launched.
  std::optional<StepRange> steps{};
  std::optional<std::string> label{};
  std::optional<std::string> capture{};
};

// The stretches of one process's host time that are chosen, and lie in its windows.
class Selection {
 public:
  static constexpr int32_t kOutside = -1;

  Selection(const ProcessRecording& process, Nanoseconds base_time, const Choice& choice);

  [[nodiscard]] bool empty() const { return !is_everything_ && spans_.empty(); }
  // What has to be read.
  [[nodiscard]] Span bounds() const { return bounds_; }
  // Whether the user has chosen work by when it was launched.
  [[nodiscard]] bool goes_by_launch() const { return goes_by_launch_; }
  // Whether calls were recorded only to tell which work belongs to the windows.
  [[nodiscard]] bool hides_calls() const { return hides_calls_; }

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
  std::vector<Span> spans_;  // In order, and apart.
  Span bounds_;
};

}  // namespace gputape
