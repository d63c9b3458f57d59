// Start-up, errors and devices.
#include <cstdio>
#include <utility>

#include "tests/simulator/driver/settings.hpp"
#include "tests/simulator/runtime/runtime.hpp"

// Their header is in a package of its own, which not every toolkit has.
extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();

namespace cudasim {
namespace {

thread_local cudaError_t last_error;

int current_device() { return static_cast<int>(place_of(current_context()).device); }

}  // namespace

cudaError_t start_runtime() {
  if (settings().driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  return static_cast<cudaError_t>(cuInit(0));
}

cudaError_t remember(cudaError_t result) {
  if (result != cudaSuccess && result != cudaErrorNotReady) last_error = result;
  return result;
}

extern "C" {

cudaError_t cudaGetLastError() {
  if (driver_status() == CUDA_SUCCESS) {
    contextless_call(__func__, [] { return static_cast<CUresult>(last_error); });
  }
  return std::exchange(last_error, cudaSuccess);
}

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "cudaSuccess";
    case cudaErrorInvalidValue:
      return "cudaErrorInvalidValue";
    case cudaErrorMemoryAllocation:
      return "cudaErrorMemoryAllocation";
    case cudaErrorInitializationError:
      return "cudaErrorInitializationError";
    case cudaErrorCudartUnloading:
      return "cudaErrorCudartUnloading";
    case cudaErrorInsufficientDriver:
      return "cudaErrorInsufficientDriver";
    case cudaErrorNoDevice:
      return "cudaErrorNoDevice";
    case cudaErrorInvalidDevice:
      return "cudaErrorInvalidDevice";
    case cudaErrorInvalidResourceHandle:
      return "cudaErrorInvalidResourceHandle";
    case cudaErrorNotReady:
      return "cudaErrorNotReady";
    default:
      return "unrecognized error code";
  }
}

const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

cudaError_t cudaDriverGetVersion(int* version) {
  return static_cast<cudaError_t>(cuDriverGetVersion(version));
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return contextless_call(__func__, [&] { return cuDeviceGetCount(count); });
}

cudaError_t cudaGetDevice(int* device) {
  return contextless_call(__func__, [&] { *device = current_device(); });
}

cudaError_t cudaSetDevice(int device) {
  return contextless_call(__func__, [&] {
    check(cuCtxSetCurrent(primary_context(device)));
    ensure_context();
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int ordinal) {
  return contextless_call(__func__, [&] {
    const Device device = devices().at(place_of(primary_context(ordinal)).device);
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "%s", device.name.c_str());
    properties->totalGlobalMem = device.memory;
    properties->major = static_cast<int>(device.major);
    properties->minor = static_cast<int>(device.minor);
    properties->multiProcessorCount = static_cast<int>(device.multiprocessors);
    properties->maxThreadsPerBlock = static_cast<int>(device.threads_per_block);
    properties->sharedMemPerBlock = device.shared_per_block;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* possible, int device, int peer) {
  return contextless_call(__func__, [&] { return cuDeviceCanAccessPeer(possible, device, peer); });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned int flags) {
  return runtime_call(__func__,
                      [&] { return cuCtxEnablePeerAccess(primary_context(peer), flags); });
}

cudaError_t cudaDeviceSynchronize() {
  return runtime_call(__func__, [] { return cuCtxSynchronize(); });
}

cudaError_t cudaDeviceReset() {
  return contextless_call(__func__, [] { return cuDevicePrimaryCtxReset(current_device()); });
}

cudaError_t cudaProfilerStart() {
  return runtime_call(__func__, [] { return cuProfilerStart(); });
}

cudaError_t cudaProfilerStop() {
  return runtime_call(__func__, [] { return cuProfilerStop(); });
}

}  // extern "C"
}  // namespace cudasim
