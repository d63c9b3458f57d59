#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gputape {

constexpr int64_t kMicrosecond = 1'000;
constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1'000'000'000;

// These throw std::invalid_argument with a message for the user.
// "500ms", "1.5s", "2m" and so on, in nanoseconds. A bare number counts seconds.
int64_t parse_duration(std::string_view text);
// "64MB", "2GiB" and so on, in bytes. A bare number counts bytes.
uint64_t parse_size(std::string_view text);

// Digits alone, below 2^63.
uint64_t parse_count(std::string_view text);

// Three significant digits and a unit, such as "1.50 GB" or "320 ms".
std::string size_text(uint64_t bytes);
std::string duration_text(int64_t nanoseconds);

// Unix time as "20261225-091203", in UTC.
std::string utc_stamp(int64_t nanoseconds);

}  // namespace gputape
