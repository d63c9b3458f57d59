#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gputape {

// The folder in which `gputape import` works until it has finished.
constexpr std::string_view kUnfinishedImport = ".unfinished-import";

// The segments that a path stands for, in order, however deep they lie.
std::vector<std::string> find_segments(const std::string& path);

// Of all the paths, each once. Throws std::runtime_error if one is missing or has none.
std::vector<std::string> segments_of_all(const std::vector<std::string>& paths);

}  // namespace gputape
