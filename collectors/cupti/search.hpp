#pragma once

#include <string>

namespace gputape::cupti {

struct FoundCupti {
  void* handle = nullptr;
  std::string path;
  const char* reason = "";  // Why this one.
};

// Opens the copy already mapped, else `named` (a file or folder), the Python environment's, the
// loader's, or CUDA_HOME's. `driver` is the driver's CUDA version, or 0 if unknown. Throws
// std::runtime_error with cause and remedy.
FoundCupti find_cupti(const std::string& named, int driver);

}  // namespace gputape::cupti
