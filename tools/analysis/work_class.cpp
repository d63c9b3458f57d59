#include "tools/analysis/work_class.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

namespace gputape {
namespace {

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// The names that are not namespaces. That of the function around a lambda is kept.
std::vector<std::string_view> names_in(std::string_view text) {
  std::vector<std::string_view> names;
  while (!text.empty()) {
    const size_t size = std::ranges::find_if_not(text, is_name_letter) - text.begin();
    if (size != 0 && !text.substr(size).starts_with("::")) names.push_back(text.substr(0, size));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return names;
}

bool is_telling(std::string_view name) {
  const auto dull = {"anonymous",
                     "namespace",
                     "operator",
                     "lambda",
                     "unsigned",
                     "double",
                     "float",
                     "const",
                     "short",
                     "false",
                     "array",
                     "Array",
                     "tuple",
                     "TensorIteratorBase",
                     "TensorIterator",
                     "BFloat16",
                     "__nv_bfloat16",
                     "__half",
                     "OffsetCalculator",
                     "TrivialOffsetCalculator",
                     "gpu_kernel_impl",
                     "gpu_kernel_impl_nocast",
                     "BinaryFunctor",
                     "AUnaryFunctor",
                     "BUnaryFunctor",
                     "LoadWithCast",
                     "StoreWithCast",
                     "LoadWithoutCast",
                     "StoreWithoutCast",
                     "TensorListMetadata",
                     "ReduceOp",
                     "func_wrapper_t",
                     "Scalar"};
  return name.size() > 4 && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::find(dull, name) == dull.end();
}

}  // namespace

std::string readable_name(std::string_view kernel) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  constexpr size_t kMostArguments = 2;
  if (kernel.starts_with("Memcpy ") || kernel.starts_with("Memset ")) return std::string(kernel);
  std::string text(kernel);
  for (size_t at = 0; (at = text.find(kAnonymous, at)) != std::string::npos;)
    text.erase(at, kAnonymous.size());

  // The function's name is the last before its parameters, outside all angle brackets.
  std::string_view name;
  std::string_view arguments;
  size_t depth = 0;
  size_t from = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : '(';
    const std::string_view part = std::string_view(text).substr(from, at - from);
    if (depth == 0 && (letter == '<' || letter == '(')) {
      if (const auto names = names_in(part); !names.empty()) name = names.back(), arguments = {};
      from = at + 1;
      if (letter == '(') break;
    }
    if (letter == '<') ++depth;
    if (letter != '>' || depth == 0) continue;
    if (--depth == 0) arguments = part, from = at + 1;
  }
  if (name.empty() || text.find_first_of("<(") == std::string::npos) return std::string(kernel);

  std::vector<std::string_view> telling;
  for (const std::string_view word : names_in(arguments)) {
    if (telling.size() < kMostArguments && is_telling(word) &&
        std::ranges::count(telling, word) == 0)
      telling.push_back(word);
  }
  std::string readable(name);
  for (const std::string_view word : telling)
    readable.append(word == telling.front() ? "<" : ", ").append(word);
  return telling.empty() ? readable : readable + ">";
}

}  // namespace gputape
