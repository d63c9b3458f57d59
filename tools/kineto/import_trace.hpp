#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "writers/segment/segment_writer.hpp"

namespace gputape::kineto {

struct ImportedTrace {
  std::string folder;
  int64_t rank = kNoRank;
  uint64_t records = 0;
  std::vector<std::string> warnings;  // Each names the file.
};

// Makes one process folder, in a run folder that exists, from one Kineto trace. If it throws
// std::runtime_error, whose message names file, cause and remedy, it has left nothing behind.
ImportedTrace import_trace(const std::string& path, const std::string& run_folder,
                           uint64_t segment_size = segment::kDefaultSegmentSize);

}  // namespace gputape::kineto
