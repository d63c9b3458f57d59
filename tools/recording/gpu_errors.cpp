#include "tools/recording/gpu_errors.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "writers/segment/format.hpp"

namespace gputape {
namespace {

constexpr const char* kFile = "/gpu-errors";
constexpr size_t kMostRead = 10'000;
// In the order of GpuError::Kind.
constexpr std::array<std::string_view, 3> kKindNames = {"xid", "ecc", "lost"};

}  // namespace

void note_gpu_error(const std::string& process_folder, const GpuError& error) {
  const std::string line = fmt::format("{} {} {} {}\n", error.time, error.device,
                                       kKindNames[static_cast<size_t>(error.kind)], error.xid);
  const int file =
      open((process_folder + kFile).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file < 0) return;
  [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
  close(file);
}

std::vector<GpuError> read_gpu_errors(const std::string& process_folder) {
  std::vector<GpuError> errors;
  std::ifstream file(process_folder + kFile);
  // A last line without its end is still being written.
  for (std::string line; errors.size() < kMostRead && std::getline(file, line) && !file.eof();) {
    GpuError error;
    std::string name;
    std::istringstream words(line);
    words >> error.time >> error.device >> name >> error.xid;
    const auto* kind = std::ranges::find(kKindNames, name);
    if (!words || kind == kKindNames.end() || error.device > UINT16_MAX || error.time <= 0 ||
        error.time >= segment::kMaxTime)
      continue;
    error.kind = static_cast<GpuError::Kind>(kind - kKindNames.begin());
    errors.push_back(error);
  }
  std::ranges::stable_sort(errors, {}, &GpuError::time);
  return errors;
}

}  // namespace gputape
