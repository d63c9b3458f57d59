#pragma once

#include <string>
#include <string_view>

namespace gputape::cupti {

// The path of the first loaded library whose file name is `stem`.so…, or `stem`-HASH.so… as in
// wheels. Empty if there is none.
std::string loaded_library(std::string_view stem);

// The 12 of "libcudart.so.12.4", or 0.
int major_in_name(std::string_view path);

// As cuDriverGetVersion gives it: 12090 for CUDA 12.9. This does not start CUDA. 0 if unknown.
int driver_version(void* libcuda);

// "12.9".
std::string cuda_version_text(int version);

}  // namespace gputape::cupti
