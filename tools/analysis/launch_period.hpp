// The iterations of a loop that nothing marks, from the order of its launches.
#pragma once

#include <optional>
#include <span>

#include "common/cuda_calls.hpp"
#include "writers/records/timed.hpp"

namespace gputape {

// A launch, or a call that waits for the GPU.
struct LoopEvent {
  // An input is an embedding, or random numbers: a model's pass may begin with one.
  enum class Kind : uint8_t { Kernel, Attention, Input, Graph, Upload, Download, OtherCopy, Wait };

  Timed on_host;
  uint64_t name;  // A hash.
  uint32_t thread;
  Kind kind;
  uint32_t layer = 0;  // A hash of the range around it that has a layer's name, or 0.
};

inline bool waits_for_gpu(CallKind kind) {
  return kind == CallKind::StreamSync || kind == CallKind::DeviceSync ||
         kind == CallKind::EventSync;
}

inline LoopEvent wait_event(Timed on_host, CallKind kind, uint32_t thread) {
  return {on_host, static_cast<uint64_t>(kind), thread, LoopEvent::Kind::Wait};
}

struct LaunchPeriod {
  size_t length;    // In events.
  uint64_t marker;  // The name of an event that comes once in each iteration.
  size_t lead;      // How many of an iteration's events come before it.
};

// Nothing where the repeating part could as well be a model's layer.
std::optional<LaunchPeriod> find_period(std::span<const LoopEvent> events);

}  // namespace gputape
