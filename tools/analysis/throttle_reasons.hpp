#pragma once

#include <optional>

#include "common/device_counters.hpp"

namespace gputape {

enum class ThrottleReason : uint8_t { Heat, PowerBrake, Hardware, PowerCap };
struct ThrottleWording {
  const char* key;  // For scripts.
  const char* text;
  const char* advice;
};
constexpr size_t kThrottleReasons = 4;
const ThrottleWording& wording_of(ThrottleReason reason);
// The gravest. Nothing if the clock is only low because the GPU is idle, or was set so.
std::optional<ThrottleReason> throttle_reason_in(const GaugeValues& values);

}  // namespace gputape
