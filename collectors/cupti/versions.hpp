#pragma once

#include <string>
#include <string_view>

namespace gputape::cupti {

// The 12 of "libcudart.so.12.4", or 0.
int major_in_name(std::string_view path);

// As cuDriverGetVersion gives it: 12090 for CUDA 12.9. This does not start CUDA. 0 if unknown.
int driver_version(void* libcuda);

// "12.9".
std::string cuda_version_text(int version);

}  // namespace gputape::cupti
