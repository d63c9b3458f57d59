#pragma once

// The folders in which a job's processes have recorded.

#include <filesystem>
#include <set>

#include "tools/launch/job.hpp"

namespace gputape {

std::set<std::filesystem::path> process_folders(const std::filesystem::path& run_folder);
// Leaves the job's status in the folder of its first process, if that is among them.
void note_end(const std::set<std::filesystem::path>& new_folders, const JobEnd& end,
              const RunnerLink* link);

}  // namespace gputape
