#pragma once

#include <cupti.h>

#include <optional>
#include <string_view>

namespace gputape::cupti {

// The stream of the commonest launches. The _ptsz forms have the same parameters.
std::optional<CUstream> stream_of(std::string_view name, const void* parameters);

}  // namespace gputape::cupti
