#include "tools/analysis/throttle_reasons.hpp"

#include <array>

namespace gputape {
namespace {

// Both are in the order of ThrottleReason. The bits are NVML's nvmlClocksEventReason.
constexpr std::array<uint64_t, kThrottleReasons> kReasonBits = {0x20 | 0x40, 0x80, 0x8, 0x4};
constexpr std::array<ThrottleWording, kThrottleReasons> kWordings = {{
    {"heat", "heat", "Have its cooling checked, or move the job off that GPU."},
    {"power_brake", "the power brake", "Have the host's power supplies checked."},
    {"hardware", "a hardware slowdown", "Have its cooling and its power supply checked."},
    {"power_cap", "its power cap", "Compare its limit with the others' in nvidia-smi -q -d POWER."},
}};

}  // namespace

const ThrottleWording& wording_of(ThrottleReason reason) {
  return kWordings[static_cast<size_t>(reason)];
}

std::optional<ThrottleReason> throttle_reason_in(const GaugeValues& values) {
  const double value = values[Gauge::ThrottleReasons].value_or(0);
  const uint64_t bits = value >= 0 && value < 1e15 ? static_cast<uint64_t>(value) : 0;
  for (size_t reason = 0; reason < kThrottleReasons; ++reason) {
    if ((bits & kReasonBits[reason]) != 0) return static_cast<ThrottleReason>(reason);
  }
  return std::nullopt;
}

}  // namespace gputape
