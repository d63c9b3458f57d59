#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/file_names.hpp"

namespace gputape {

// The parts of "models/gpt.py(88): forward", which is how torch.profiler and our samples spell a
// frame.
struct FrameText {
  static std::optional<FrameText> parse(std::string_view text) {
    const size_t closing = text.rfind("): ");
    const size_t opening = text.rfind('(', closing);
    if (closing == std::string_view::npos || opening == std::string_view::npos) return std::nullopt;
    return FrameText{text.substr(0, opening), text.substr(opening + 1, closing - opening - 1),
                     text.substr(closing + 3)};
  }

  // "gpt.py:88".
  [[nodiscard]] std::string place() const {
    return std::string(base_name(file)).append(":").append(line);
  }

  std::string_view file;
  std::string_view line;
  std::string_view function;
};

}  // namespace gputape
