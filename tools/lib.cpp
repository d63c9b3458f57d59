#include "tools/lib.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "common/environment.hpp"

namespace gputape {

// Relative to the command, so that a build folder or an installation can be moved.
std::string library_path() {
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const char* place : {"../inject", GPUTAPE_LIBRARY_FOLDER, "."}) {
    const std::filesystem::path path = (folder / place / kLibraryName).lexically_normal();
    if (std::filesystem::exists(path)) return path;
  }
  throw std::runtime_error(fmt::format("{} is not near {}; build or install gputape again",
                                       kLibraryName, folder.string()));
}

int run_lib() {
  fmt::print("{}\n", library_path());
  return 0;
}

}  // namespace gputape
