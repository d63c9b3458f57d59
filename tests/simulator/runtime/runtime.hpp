// The simulated runtime sits on the simulated driver's public calls, as the real one does. The two
// APIs give the same numbers to every error that can arise here.
#pragma once

#include <cuda_runtime_api.h>

#include "tests/simulator/driver/call.hpp"

namespace cudasim {

cudaError_t start_runtime();
// Keeps an error for cudaGetLastError.
cudaError_t remember(cudaError_t result);

// For the few calls that create no context.
template <class Body>
cudaError_t contextless_call(const char* function, const Body& body, const char* kernel = nullptr,
                             const void* parameters = nullptr) {
  const cudaError_t status = start_runtime();
  if (status != cudaSuccess) return remember(status);
  return remember(
      static_cast<cudaError_t>(traced_call(Api::Runtime, function, body, kernel, parameters)));
}

template <class Body>
cudaError_t runtime_call(const char* function, const Body& body, const char* kernel = nullptr,
                         const void* parameters = nullptr) {
  const auto with_context = [&] {
    ensure_context();
    return body();
  };
  return contextless_call(function, with_context, kernel, parameters);
}

}  // namespace cudasim
