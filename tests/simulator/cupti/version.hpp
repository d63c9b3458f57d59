// What differs between the CUPTI releases that the simulator can act as.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>

namespace cudasim {

constexpr uint32_t kCupti122 = 20;
constexpr uint32_t kCupti124 = 22;
constexpr uint32_t kCupti126 = 24;
constexpr uint32_t kCupti128 = 26;
constexpr uint32_t kCupti129 = 27;
constexpr uint32_t kCupti130 = 130000;
constexpr uint32_t kCupti131 = 130100;
constexpr uint32_t kCupti132 = 130200;

// CUPTI_API_VERSION of this copy of the library.
uint32_t api_version();

// 0 for a kind that is not modelled.
size_t record_size(CUpti_ActivityKind kind);

// Callback ids of the domain are below this.
uint32_t callback_count(CUpti_CallbackDomain domain);

}  // namespace cudasim
