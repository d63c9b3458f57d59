#include "common/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <optional>
#include <span>
#include <stdexcept>

namespace gputape {
namespace {

struct Unit {
  std::string_view name;
  uint64_t factor;
};

constexpr uint64_t kMinute = 60 * kSecond;
constexpr uint64_t kHour = 60 * kMinute;
constexpr std::array<Unit, 10> kDurationUnits = {{{"ns", 1},
                                                  {"us", kMicrosecond},
                                                  {"ms", kMillisecond},
                                                  {"s", kSecond},
                                                  {"min", kMinute},
                                                  {"h", kHour},
                                                  {"d", 24 * kHour},
                                                  {"m", kMinute},
                                                  {"µs", kMicrosecond},
                                                  {"", kSecond}}};
constexpr std::array<Unit, 14> kSizeUnits = {{{"B", 1},
                                              {"KB", 1'000},
                                              {"MB", 1'000'000},
                                              {"GB", 1'000'000'000},
                                              {"TB", 1'000'000'000'000},
                                              {"KiB", uint64_t{1} << 10},
                                              {"MiB", uint64_t{1} << 20},
                                              {"GiB", uint64_t{1} << 30},
                                              {"TiB", uint64_t{1} << 40},
                                              {"K", 1'000},
                                              {"M", 1'000'000},
                                              {"G", 1'000'000'000},
                                              {"T", 1'000'000'000'000},
                                              {"", 1}}};

bool equal_but_for_case(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter;
  };
  return std::ranges::equal(left, right, {}, lower, lower);
}

// In integers: strtod would follow the job's locale, and round.
std::optional<uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  constexpr size_t kMaxDigits = 19;
  constexpr uint64_t kMaxValue = uint64_t{1} << 61;
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto points = static_cast<size_t>(std::ranges::count(number, '.'));
  if (points > 1 || number.size() == points || number.size() > kMaxDigits) return std::nullopt;
  text.remove_prefix(number.size());
  if (text.starts_with(' ')) text.remove_prefix(1);
  const auto unit = std::ranges::find_if(
      units, [&](const Unit& candidate) { return equal_but_for_case(candidate.name, text); });
  if (unit == units.end()) return std::nullopt;

  __extension__ using Wide = unsigned __int128;
  Wide value = 0;
  Wide divisor = 1;
  bool in_fraction = false;
  for (const char digit : number) {
    if (digit == '.') {
      in_fraction = true;
      continue;
    }
    value = value * 10 + (digit - '0');
    if (in_fraction) divisor *= 10;
  }
  value = value * unit->factor / divisor;
  return value <= kMaxValue ? std::optional(static_cast<uint64_t>(value)) : std::nullopt;
}

std::string padded(uint64_t number, size_t digits) {
  const std::string text = std::to_string(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

std::string quantity_text(uint64_t value, std::span<const Unit> rising_units) {
  Unit unit = rising_units.front();
  for (const Unit& larger : rising_units) {
    if (value >= larger.factor) unit = larger;
  }
  const uint64_t whole = value / unit.factor;
  std::string text = std::to_string(whole);
  if (unit.factor > 1 && whole < 100) {
    const uint64_t hundredths = value % unit.factor / (unit.factor / 100);
    text += "." + padded(hundredths, 2).substr(0, whole < 10 ? 2 : 1);
  }
  return text + " " + std::string(unit.name);
}

}  // namespace

int64_t parse_duration(std::string_view text) {
  if (const auto value = parse_quantity(text, kDurationUnits)) return static_cast<int64_t>(*value);
  throw std::invalid_argument("expected a duration such as 500ms, 30s, 10m or 2h");
}

uint64_t parse_size(std::string_view text) {
  if (const auto value = parse_quantity(text, kSizeUnits)) return *value;
  throw std::invalid_argument("expected a size such as 500KB, 64MB or 2GB");
}

uint64_t parse_count(std::string_view text) {
  int64_t count = -1;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 0)
    throw std::invalid_argument("expected a whole number, 0 or more");
  return count;
}

std::string size_text(uint64_t bytes) {
  return quantity_text(bytes, std::span(kSizeUnits).first(5));
}

std::string duration_text(int64_t nanoseconds) {
  const auto bits = static_cast<uint64_t>(nanoseconds);
  return (nanoseconds < 0 ? "-" : "") +
         quantity_text(nanoseconds < 0 ? 0 - bits : bits, std::span(kDurationUnits).first(6));
}

// Not gmtime_r, which would read the time zone before the job has had its chance to set it.
std::string utc_stamp(int64_t nanoseconds) {
  const std::chrono::sys_seconds time{std::chrono::seconds(nanoseconds / kSecond)};
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return padded(static_cast<int>(date.year()), 4) + padded(static_cast<unsigned>(date.month()), 2) +
         padded(static_cast<unsigned>(date.day()), 2) + "-" + padded(clock.hours().count(), 2) +
         padded(clock.minutes().count(), 2) + padded(clock.seconds().count(), 2);
}

}  // namespace gputape
