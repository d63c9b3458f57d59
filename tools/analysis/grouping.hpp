#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gputape {

enum class Grouping : uint8_t { Kernel, Step, Range, Op, Module, Line, Cause, Shape, Collective };
constexpr std::array<std::string_view, 9> kGroupingNames = {
    "kernel", "step", "range", "op", "module", "line", "cause", "shape", "collective"};

// What a recording needs for that grouping to say anything.
inline std::string_view needs_of(Grouping grouping) {
  constexpr std::array<std::string_view, 9> kNeeds = {
      "GPU work",
      "an optimizer, gputape_step() or --step-on",
      "NVTX or record_function ranges",
      "PyTorch's operators; those of emit_nvtx are under --by range",
      "--trace +modules",
      "--trace +python",
      "GPU work",
      "--trace +shapes, or record_shapes=True",
      "communication kernels"};
  return kNeeds[static_cast<size_t>(grouping)];
}

}  // namespace gputape
