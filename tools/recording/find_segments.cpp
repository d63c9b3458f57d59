#include "tools/recording/find_segments.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <stdexcept>
#include <system_error>

#include "tools/io/folders.hpp"
#include "writers/segment/format.hpp"

namespace gputape {

namespace fs = std::filesystem;

std::vector<std::string> find_segments(const std::string& path) {
  if (!fs::is_directory(path)) return {path};
  if (std::error_code error; fs::exists(fs::path(path) / kUnfinishedImport, error)) {
    throw std::runtime_error(path +
                             " is an import that has not finished; if none is running, "
                             "delete it and import again");
  }
  std::vector<std::string> segments = files_under(path);
  std::erase_if(segments,
                [](const std::string& file) { return !file.ends_with(segment::kFileExtension); });
  return segments;
}

std::vector<std::string> segments_of_all(const std::vector<std::string>& paths) {
  std::vector<std::string> segments;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    std::error_code error;
    if (!fs::exists(path, error)) {
      throw std::runtime_error(error ? fmt::format("cannot read {}: {}", path, error.message())
                                     : path + " does not exist");
    }
    const std::vector<std::string> found = find_segments(path);
    if (found.empty()) {
      throw std::runtime_error(path +
                               (fs::is_empty(path, error)
                                    ? " is empty: nothing was recorded there"
                                    : " is not a gputape recording: it has no .tape segments"));
    }
    for (const std::string& segment : found) {
      if (paths.size() == 1 || seen.insert(fs::weakly_canonical(segment, error)).second)
        segments.push_back(segment);
    }
  }
  return segments;
}

}  // namespace gputape
