#include "collectors/cupti/versions.hpp"

#include <dlfcn.h>

#include <charconv>

#include "common/file_names.hpp"

namespace gputape::cupti {

int major_in_name(std::string_view path) {
  constexpr std::string_view kBeforeVersion = ".so.";
  const std::string_view name = base_name(path);
  const size_t at = name.find(kBeforeVersion);
  int major = 0;
  if (at != std::string_view::npos) {
    std::from_chars(name.begin() + at + kBeforeVersion.size(), name.end(), major);
  }
  return major;
}

int driver_version(void* libcuda) {
  const auto get_version = reinterpret_cast<int (*)(int*)>(dlsym(libcuda, "cuDriverGetVersion"));
  int version = 0;
  return get_version != nullptr && get_version(&version) == 0 ? version : 0;
}

std::string cuda_version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

}  // namespace gputape::cupti
