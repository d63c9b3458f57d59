#pragma once

// The options of `gputape run`, which checks them, and of libtrace.so, which reads each from the
// variable of the same name.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/capture.hpp"
#include "common/trace_set.hpp"
#include "common/units.hpp"

namespace gputape {

constexpr uint64_t kLeastMemoryLimit = 4'000'000;

struct Settings {
  // Whether recording waits for a window.
  [[nodiscard]] bool starts_closed() const;
  // What is wrong with the options taken together, with the remedy.
  [[nodiscard]] std::optional<std::string> conflict() const;

  std::string output;
  TraceSet trace = TraceSet::defaults();
  bool light = false;
  bool cpu = false;
  std::string step_on;
  bool paused = false;
  int64_t delay = 0;
  int64_t duration = 0;
  std::optional<StepRange> steps;
  uint64_t every = 0;
  bool capture_range = false;
  std::string config;
  bool dynolog = false;
  int64_t hang_timeout = 0;
  std::string cupti;
  int64_t flush_interval = kSecond;
  uint64_t memory_limit = 64'000'000;
  uint64_t segment_size = 64'000'000;
  uint64_t keep_size = 10'000'000'000;  // 0 keeps everything, here and in keep_time.
  int64_t keep_time = 0;
  std::optional<uint64_t> keep_free;
  std::string on_segment;
  bool quiet = false;
};

// Without --keep-free.
constexpr uint64_t default_keep_free(uint64_t disk_size) {
  return std::min<uint64_t>(disk_size / 20, 2'000'000'000);
}

struct Option {
  std::string_view name;         // As after "--".
  std::string_view placeholder;  // Empty for a switch.
  std::string_view help;
  // Throws std::invalid_argument, saying what was expected, and then changes nothing.
  void (*apply)(Settings& settings, std::string_view value);

  [[nodiscard]] std::string variable() const;
};

std::span<const Option> options();

}  // namespace gputape
