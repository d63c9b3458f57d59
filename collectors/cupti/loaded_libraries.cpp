#include "collectors/cupti/loaded_libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <charconv>

#include "common/file_names.hpp"

namespace gputape::cupti {

std::string loaded_library(std::string_view stem) {
  struct Search {
    std::string_view stem;
    const char* found = "";
  } search{stem};
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* data) {
        Search& search = *static_cast<Search*>(data);
        std::string_view name = base_name(library->dlpi_name);
        if (!name.starts_with(search.stem)) return 0;
        name.remove_prefix(search.stem.size());
        if (!name.starts_with(".so") && !name.starts_with('-')) return 0;
        search.found = library->dlpi_name;
        return 1;
      },
      &search);
  return search.found;
}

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
