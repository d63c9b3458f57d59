#include "common/proc.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string_view>

namespace gputape {

std::string read_small_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::array<char, 4096> bytes{};
  const ssize_t size = read(file, bytes.data(), bytes.size());
  close(file);
  std::string text(bytes.data(), std::max<ssize_t>(size, 0));
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string link_target(const std::string& path) {
  std::array<char, 4096> bytes{};
  const ssize_t size = readlink(path.c_str(), bytes.data(), bytes.size());
  return {bytes.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::optional<ProcessStatus> status_in(std::string_view line) {
  // Numbered as in proc(5). The second field is the name, which may hold blanks and brackets.
  constexpr int kStateField = 3;
  constexpr int kParentField = 4;
  constexpr int kThreadsField = 20;
  constexpr int kStartField = 22;
  const size_t name_end = line.rfind(") ");
  if (name_end == std::string_view::npos) return std::nullopt;

  std::string_view rest = line.substr(name_end + 2);
  ProcessStatus status;
  status.main_thread_ended = rest.starts_with('Z');
  status.is_stopped = rest.starts_with('T');
  for (int field = kStateField; field <= kStartField; ++field) {
    if (field == kParentField) std::from_chars(rest.begin(), rest.end(), status.parent);
    if (field == kThreadsField) std::from_chars(rest.begin(), rest.end(), status.threads);
    if (field == kStartField) std::from_chars(rest.begin(), rest.end(), status.start_ticks);
    rest.remove_prefix(rest.find(' ') + 1);
  }
  return status;
}

std::string file_mapped_at(uintptr_t address, const char* maps_path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen(maps_path, "re"), std::fclose);
  std::string line(8192, '\0');
  while (maps != nullptr && std::fgets(line.data(), line.size(), maps.get()) != nullptr) {
    char* rest = nullptr;
    if (address < std::strtoumax(line.data(), &rest, 16) || *rest != '-' ||
        address >= std::strtoumax(rest + 1, &rest, 16)) {
      continue;
    }
    std::string_view path = rest + std::strcspn(rest, "/");
    for (const std::string_view suffix : {"\n", " (deleted)"}) {
      if (path.ends_with(suffix)) path.remove_suffix(suffix.size());
    }
    return std::string(path);
  }
  return {};
}

std::string pid_space() {
  const std::string boot = read_small_file("/proc/sys/kernel/random/boot_id");
  return boot.empty() ? boot : boot + " " + link_target("/proc/self/ns/pid");
}

}  // namespace gputape
