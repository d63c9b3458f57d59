#include "tools/terminal/script_output.hpp"

#include <fmt/format.h>

#include "writers/chrome/json_text.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape {

void print_json(const Value& value) {
  std::string text;
  chrome::append_value(text, value, chrome::Spacing::AfterPunctuation);
  fmt::print("{}\n", text);
}

std::string csv_cell(const Value& value) {
  const auto* whole = std::get_if<std::string>(&value.content);
  if (whole == nullptr) {
    std::string number;
    chrome::append_value(number, value, chrome::Spacing::AfterPunctuation);
    return number == "null" ? "" : number;
  }
  std::string_view text = *whole;
  const size_t first = text.find_first_not_of(" \t\r\n");
  const bool could_run = !text.empty() && (first != 0 || std::string_view("=+-@").find(text[0]) !=
                                                             std::string_view::npos);
  std::string cell = could_run ? "\"'" : "\"";
  // Tabs and line breaks are data in a quoted cell. Other controls would act on a terminal.
  while (!text.empty()) {
    const std::string_view plain = text.substr(0, text.find_first_of("\"\t\n"));
    cell += printable(plain);
    if (plain.size() == text.size()) break;
    cell.append(text[plain.size()] == '"' ? 2 : 1, text[plain.size()]);
    text.remove_prefix(plain.size() + 1);
  }
  return cell + '"';
}

}  // namespace gputape
