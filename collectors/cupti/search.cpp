#include "collectors/cupti/search.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <vector>

#include "collectors/cupti/versions.hpp"
#include "common/environment.hpp"
#include "common/file_names.hpp"
#include "common/loaded_library.hpp"
#include "common/proc.hpp"

namespace gputape::cupti {
namespace {

using Paths = std::vector<std::string>;

// Those that the driver can run, the job's own first.
std::vector<int> majors_to_try(int driver) {
  std::vector<int> majors = {13, 12};
  if (major_in_name(loaded_library("libcudart")) == 12) majors = {12, 13};
  if (driver != 0) std::erase_if(majors, [&](int major) { return major > driver / 1000; });
  return majors;
}

void add_wheel_folders(const std::string& nvidia_package, Paths& folders) {
  folders.push_back(nvidia_package + "/cu13/lib/");
  folders.push_back(nvidia_package + "/cuda_cupti/lib/");
}

void add_folders_of_environment(const std::string& prefix, Paths& folders) {
  const std::string lib = prefix + "/lib/";
  const std::unique_ptr<DIR, void (*)(DIR*)> listing(opendir(lib.c_str()),
                                                     [](DIR* open) { closedir(open); });
  if (!listing) return;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the listing is this thread's alone.
  while (const dirent* entry = readdir(listing.get())) {
    if (!std::string_view(entry->d_name).starts_with("python3")) continue;
    add_wheel_folders(lib + entry->d_name + "/site-packages/nvidia", folders);
    add_wheel_folders(lib + entry->d_name + "/dist-packages/nvidia", folders);
  }
  folders.push_back(lib);  // Where conda puts it.
}

// The first library loaded under a soname serves every later request for it, and an older CUPTI
// than PyTorch's own makes `import torch` fail. So the environment's copy comes before any other.
Paths python_folders() {
  Paths folders;
  const std::string cudart = loaded_library("libcudart");
  if (const size_t at = cudart.rfind("/nvidia/"); at != std::string::npos) {
    add_wheel_folders(cudart.substr(0, at) + "/nvidia", folders);
  }
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") == nullptr) return folders;

  // The path given to exec, since /proc/self/exe sees through a virtual environment's link.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how getauxval gives a string.
  if (const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN))) {
    add_folders_of_environment(parent_folder(started_as) + "/..", folders);
  }
  for (const std::string& prefix :
       {std::string(variable("VIRTUAL_ENV")), std::string(variable("CONDA_PREFIX")),
        std::string(variable("HOME")) + "/.local",
        parent_folder(link_target("/proc/self/exe")) + "/..", std::string("/usr/local")}) {
    if (!prefix.empty()) add_folders_of_environment(prefix, folders);
  }
  return folders;
}

Paths toolkit_folders() {
  Paths folders;
  for (const std::string_view home :
       {variable("CUDA_HOME"), variable("CUDA_PATH"), std::string_view("/usr/local/cuda")}) {
    if (home.empty()) continue;
    for (const char* folder : {"/extras/CUPTI/lib64/", "/lib64/", "/lib/"}) {
      folders.push_back(std::string(home) + folder);
    }
  }
  return folders;
}

FoundCupti open(const std::string& path, int flags = 0) {
  return {dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | flags), path};
}

// An empty folder stands for the loader's search path.
FoundCupti open_in(const Paths& folders, const std::vector<int>& majors) {
  for (const int major : majors) {
    for (const std::string& folder : folders) {
      FoundCupti found = open(folder + "libcupti.so." + std::to_string(major));
      if (found.handle != nullptr) return found;
    }
  }
  return {};
}

FoundCupti open_named(const std::string& named, const std::vector<int>& majors) {
  struct stat status{};
  const bool is_folder = stat(named.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  FoundCupti found = is_folder ? open_in({named + "/"}, majors) : open(named);
  found.reason = "--cupti or GPUTAPE_CUPTI names it";
  if (found.handle != nullptr) return found;
  const char* error = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread.
  throw std::runtime_error("the CUPTI that was named cannot be loaded (" +
                           (error == nullptr ? named : error) +
                           "); correct --cupti or GPUTAPE_CUPTI");
}

}  // namespace

FoundCupti find_cupti(const std::string& named, int driver) {
  if (const std::string mapped = loaded_library("libcupti"); !mapped.empty()) {
    FoundCupti found = open(mapped, RTLD_NOLOAD);
    found.reason = "the program has loaded it";
    if (found.handle != nullptr) return found;
  }
  const std::vector<int> majors = majors_to_try(driver);
  if (majors.empty()) {
    throw std::runtime_error("the driver is too old (CUDA " + cuda_version_text(driver) +
                             "); update it to one for CUDA 12 or later");
  }
  if (!named.empty()) return open_named(named, majors);
  for (const auto& [folders, reason] :
       {std::pair{python_folders(), "it is in the Python environment"},
        std::pair{Paths{""}, "it is on the loader's search path"},
        std::pair{toolkit_folders(), "it is in the CUDA toolkit"}}) {
    FoundCupti found = open_in(folders, majors);
    found.reason = reason;
    if (found.handle != nullptr) return found;
  }
  const bool twelve = majors.front() == 12;
  throw std::runtime_error(
      std::string("no CUPTI was found that this driver can run; `pip install nvidia-cuda-cupti") +
      (twelve ? "-cu12" : "") + "`, set CUDA_HOME, or name libcupti.so." + (twelve ? "12" : "13") +
      " with --cupti or GPUTAPE_CUPTI");
}

}  // namespace gputape::cupti
