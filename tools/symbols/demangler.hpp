#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace gputape {

// Every block repeats its names, so the results are kept, up to a bound.
class Demangler {
 public:
  // The name as it is, if it is not a C++ symbol.
  std::string operator()(std::string_view name);

 private:
  std::unordered_map<std::string, std::string> results_;
  size_t bytes_ = 0;
};

}  // namespace gputape
