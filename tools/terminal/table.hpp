#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gputape {

using Cells = std::vector<std::string>;

// On standard output, under a heading. The last column is text, and the others line up on the
// right.
void print_table(const std::vector<Cells>& rows);
// Its lines, which are safe for a terminal.
std::vector<std::string> table_lines(const std::vector<Cells>& rows);
// Whether standard output is a terminal that takes escape sequences.
bool is_interactive();
// In bold on a terminal.
void print_heading(std::string_view text);
}  // namespace gputape
