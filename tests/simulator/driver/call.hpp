// Wraps every runtime and driver entry point: correlation ids, callbacks, records and errors.
#pragma once

#include <exception>
#include <type_traits>

#include "tests/simulator/driver/driver.hpp"

namespace cudasim {

// Ends the current API call with an error. It never leaves the library.
struct Failure : std::exception {
  explicit Failure(CUresult error) : result(error) {}
  CUresult result;
};

inline void require(bool condition, CUresult otherwise) {
  if (!condition) throw Failure(otherwise);
}

inline void check(CUresult result) { require(result == CUDA_SUCCESS, result); }

uint32_t call_id(Api api, const char* function);
void begin_call(OpenCall& call);
void end_call(OpenCall& call);

// The calling thread's outermost call, which owns the correlation id.
OpenCall& outermost_call();
uint32_t current_correlation();

// `body` returns a CUresult or nothing.
template <class Body>
CUresult traced_call(Api api, const char* function, const Body& body, const char* kernel,
                     const void* parameters) {
  static const uint32_t id = call_id(api, function);  // One per lambda type, so one per function.
  OpenCall open{
      .call = {.api = api, .id = id}, .name = function, .kernel = kernel, .parameters = parameters};
  begin_call(open);
  CUresult result = CUDA_SUCCESS;
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
    } else {
      result = body();
    }
  } catch (const Failure& failure) {
    result = failure.result;
  }
  open.call.result = result;
  end_call(open);
  return result;
}

template <class Body>
CUresult driver_call(const char* function, const Body& body, const char* kernel = nullptr,
                     const void* parameters = nullptr) {
  const CUresult status = driver_status();
  return status == CUDA_SUCCESS ? traced_call(Api::Driver, function, body, kernel, parameters)
                                : status;
}

}  // namespace cudasim
