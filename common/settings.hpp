#pragma once

// The options of `gputape run`, which checks them, and of libtrace.so, which reads each from the
// variable of the same name.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/units.hpp"

namespace gputape {

enum class Traced : uint8_t { Kernel, Memcpy, Memset, Api, Sync, Overhead, Nvtx, ApiAll, Alloc };

class TraceSet {
 public:
  static TraceSet defaults();
  // Names, or +name and -name to change the default. Throws std::invalid_argument.
  static TraceSet parse(std::string_view list);

  [[nodiscard]] bool has(Traced what) const { return (bits_ & bit(what)) != 0; }
  [[nodiscard]] bool needs_cupti() const;
  [[nodiscard]] std::string names() const;

 private:
  static uint32_t bit(Traced what) { return uint32_t{1} << static_cast<int>(what); }

  uint32_t bits_ = 0;
};

struct Settings {
  std::string output;
  TraceSet trace = TraceSet::defaults();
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
