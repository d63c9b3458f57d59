#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "writers/records/timed.hpp"

namespace gputape::segment {

// Makes the folder and its missing parents, private to the user. Throws std::system_error.
void make_folders(const std::string& path);

// How the names of one host's process folders begin.
std::string process_folder_prefix(std::string_view host);
// Makes a new folder for one process in the run's folder, which must exist, and gives its path.
// `started` is Unix time. Throws std::system_error.
std::string make_process_folder(const std::string& run_folder, std::string_view host, uint32_t pid,
                                Nanoseconds started);

}  // namespace gputape::segment
