#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gputape {

struct RunOptions {
  std::map<std::string, std::string> given;  // Values by the name of their Option.
  std::vector<std::string> command;
};

// The path itself, or the nearest folder above it that exists.
std::filesystem::path nearest_existing(std::filesystem::path path);
// The cause and the remedy, if a job could not record in the folder.
std::optional<std::string> why_unwritable(const std::filesystem::path& folder);
// Sets the variables with which this process's children load the library.
void export_library(const std::string& library);

// Returns only if the job could not be started.
int run_run(const RunOptions& options);

}  // namespace gputape
