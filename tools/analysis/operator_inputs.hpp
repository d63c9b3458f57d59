#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "common/split.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {

using Sizes = std::vector<double>;

// An operator's inputs, by their place. What is missing is empty.
class OperatorInputs {
 public:
  explicit OperatorInputs(std::string_view json) { add_stored_args(json, args_); }

  [[nodiscard]] size_t count() const {
    const auto* list = find_arg<List>(args_, "Input Dims");
    return list != nullptr ? list->size() : 0;
  }
  [[nodiscard]] Sizes sizes(size_t index) const {
    Sizes sizes;
    if (const List* list = at<List>("Input Dims", index)) {
      for (const Value& size : *list) {
        if (const auto* number = std::get_if<uint64_t>(&size.content))
          sizes.push_back(static_cast<double>(*number));
        if (const auto* number = std::get_if<int64_t>(&size.content))
          sizes.push_back(static_cast<double>(*number));
      }
    }
    return sizes;
  }
  [[nodiscard]] std::string_view type(size_t index) const { return text("Input type", index); }
  // Of a number, a truth or a list of those.
  [[nodiscard]] Sizes values(size_t index) const {
    Sizes values;
    for (std::string_view word : split(text("Concrete Inputs", index))) {
      word.remove_prefix(std::min(word.size(), word.find_first_not_of("[ ")));
      if (!word.empty())
        values.push_back(
            word.starts_with("True") ? 1 : std::strtod(std::string(word).c_str(), nullptr));
    }
    return values;
  }

 private:
  template <class Content>
  [[nodiscard]] const Content* at(std::string_view key, size_t index) const {
    const auto* list = find_arg<List>(args_, key);
    return list != nullptr && index < list->size() ? std::get_if<Content>(&(*list)[index].content)
                                                   : nullptr;
  }
  [[nodiscard]] std::string_view text(std::string_view key, size_t index) const {
    const auto* text = at<std::string>(key, index);
    return text != nullptr ? *text : std::string_view();
  }

  Members args_;
};

}  // namespace gputape
