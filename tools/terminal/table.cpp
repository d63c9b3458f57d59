#include "tools/terminal/table.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "common/environment.hpp"
#include "writers/trace/utf8.hpp"

namespace gputape {

bool is_interactive() { return isatty(STDOUT_FILENO) != 0 && variable("TERM") != "dumb"; }

void print_heading(std::string_view text) {
  const bool is_bold = is_interactive() && variable("NO_COLOR").empty();
  fmt::print("{}{}{}\n", is_bold ? "\x1b[1m" : "", printable(text), is_bold ? "\x1b[0m" : "");
}

std::vector<std::string> table_lines(const std::vector<Cells>& rows) {
  constexpr size_t kLongestText = 90;
  std::vector<size_t> widths(rows.front().size());
  for (const Cells& cells : rows) {
    for (size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max(widths[column], cells[column].size());
  }
  std::vector<std::string> lines;
  for (const Cells& cells : rows) {
    std::string& line = lines.emplace_back();
    for (size_t column = 0; column + 1 < cells.size(); ++column)
      line += fmt::format("  {:>{}}", cells[column], widths[column]);
    std::string text = printable(cells.back());
    if (text.size() > kLongestText)
      text = std::string(cut_between_characters(text, kLongestText - 3)) + "...";
    line.append("  ").append(text);
  }
  return lines;
}

void print_table(const std::vector<Cells>& rows) {
  const std::vector<std::string> lines = table_lines(rows);
  for (const std::string& line : lines)
    &line == lines.data() ? print_heading(line) : fmt::print("{}\n", line);
}

}  // namespace gputape
