#include "common/runner_link.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/proc.hpp"

namespace gputape {
namespace {

constexpr const char* kName = "gputape-runner";

RunnerLink* map(int file) {
  void* page = mmap(nullptr, sizeof(RunnerLink), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return page == MAP_FAILED ? nullptr : static_cast<RunnerLink*>(page);
}

}  // namespace

RunnerLink* RunnerLink::create(std::string& path) {
  const int file = memfd_create(kName, MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, sizeof(RunnerLink)) != 0) return nullptr;
  path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file);
  return map(file);
}

RunnerLink* RunnerLink::open(const std::string& path) {
  // On another host, or once the runner has gone, the path can name any file.
  if (!link_target(path).starts_with(std::string("/memfd:") + kName)) return nullptr;
  const int file = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  RunnerLink* link = map(file);
  close(file);
  return link;
}

}  // namespace gputape
