#pragma once

// Whether the job's Python keeps its objects where a layout says.

#include <atomic>
#include <string>

#include "collectors/python/raw_frames.hpp"

namespace gputape::python {

// An unknown Python gets the latest known layout. Throws std::runtime_error, with cause and remedy,
// if the sizes of its objects are not that layout's.
const Layout& layout_for(const Api& api);

// Frames that may be read once the verdict is Sound.
class CheckedFrames : public RawFrames {
 public:
  using RawFrames::RawFrames;
  explicit CheckedFrames(const Api& api) : RawFrames(api, layout_for(api)) {}

  // Whether frames look as they should. Unknown until a thread that has one asks, and cheap after.
  enum class Verdict : uint8_t { Unknown, Sound, Unsound };
  [[nodiscard]] Verdict verdict() const {
    const Verdict known = verdict_.load(std::memory_order_relaxed);
    return known != Verdict::Unknown ? known : reach_verdict();
  }
  // The cause of an Unsound verdict, and the remedy.
  [[nodiscard]] std::string mismatch() const;

 private:
  [[nodiscard]] Verdict reach_verdict() const;
  [[nodiscard]] Verdict judge_stack() const;
  [[nodiscard]] bool is_sound(const RawFrame& raw) const;
  [[nodiscard]] bool is_shim(const void* frame) const {
    return at_.frame.owner != 0 &&
           field_at<uint8_t>(frame, at_.frame.owner) >= at_.frame.first_shim_owner;
  }

  mutable std::atomic<Verdict> verdict_{Verdict::Unknown};
};

}  // namespace gputape::python
