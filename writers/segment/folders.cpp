#include "writers/segment/folders.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "common/file_names.hpp"
#include "common/units.hpp"

namespace gputape::segment {
namespace {

constexpr mode_t kPrivateFolder = 0700;

[[noreturn]] void fail(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace

void make_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    if (mkdir(folder.c_str(), kPrivateFolder) == 0) continue;
    const int error = errno;
    struct stat found{};
    if (stat(folder.c_str(), &found) != 0) fail(error, "cannot create " + folder);
    if (!S_ISDIR(found.st_mode)) fail(ENOTDIR, "cannot create " + path);
  }
}

std::string process_folder_prefix(std::string_view host) {
  return safe_file_name(host.empty() ? "host" : host) + "-";
}

std::string make_process_folder(const std::string& run_folder, std::string_view host, uint32_t pid,
                                Nanoseconds started) {
  const std::string name = run_folder + "/" + process_folder_prefix(host) + std::to_string(pid) +
                           "-" + utc_stamp(started);
  // After an exec, or in a twin container, all three parts of the name can be the same.
  for (int attempt = 1;; ++attempt) {
    std::string folder = attempt == 1 ? name : name + "-" + std::to_string(attempt);
    if (mkdir(folder.c_str(), kPrivateFolder) == 0) return folder;
    if (const int error = errno; error != EEXIST) fail(error, "cannot write in " + run_folder);
  }
}

}  // namespace gputape::segment
