#include "tools/io/human_text.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace gputape {
namespace {

size_t edits_between(std::string_view one, std::string_view other) {
  std::vector<size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t changed = diagonal + (letter == other[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({changed, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view word, const std::vector<std::string>& names) {
  constexpr size_t kMostEdits = 2;
  const auto distance = [&](const std::string& name) {
    const bool is_its_start = word.size() > 3 && name.starts_with(word);
    return std::min(edits_between(word, name), is_its_start ? kMostEdits : SIZE_MAX);
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  return nearest == names.end() || distance(*nearest) > kMostEdits
             ? ""
             : " (did you mean " + *nearest + "?)";
}

std::string number_text(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string counted(uint64_t number, std::string_view noun) {
  const char* ending = number == 1 ? "" : noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s";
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
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's buffer for it is per thread.
  return "signal " + std::to_string(signal) + " (" + strsignal(signal) + ")";
}

}  // namespace gputape
