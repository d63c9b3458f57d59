#include "tools/words.hpp"

#include <algorithm>
#include <cstring>

namespace gputape {

std::string number_text(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string counted(uint64_t number, std::string_view noun) {
  const char* ending = number == 1 ? "" : noun.ends_with('s') ? "es" : "s";
  return number_text(number) + " " + std::string(noun) + ending;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:,=@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::string signal_text(int signal) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the command has one thread.
  return "signal " + std::to_string(signal) + " (" + strsignal(signal) + ")";
}

}  // namespace gputape
