// Start-up, injection, fork, exit and the device list.
#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "tests/simulator/driver/model.hpp"
#include "tests/simulator/driver/settings.hpp"

namespace cudasim {
namespace {

std::atomic<CUresult> status = CUDA_ERROR_NOT_INITIALIZED;
std::atomic<bool> finished_for_good;
std::mutex init_mutex;
bool handlers_installed;
bool injected;
thread_local bool initializing;

void install_handlers() {
  pthread_atfork(nullptr, nullptr, [] {
    status = CUDA_ERROR_NOT_INITIALIZED;
    finished_for_good = true;
  });
  // Registered before the injection's own handler, so that one still finds the driver alive.
  std::atexit([] {
    status = CUDA_ERROR_DEINITIALIZED;
    finished_for_good = true;
  });
}

// Like the real driver: silent on any failure, and a library that returns 0 is unloaded.
bool inject() {
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  void* library = path != nullptr && *path != '\0' ? dlopen(path, RTLD_NOW) : nullptr;
  if (library == nullptr) return false;
  auto* initialize = reinterpret_cast<int (*)()>(dlsym(library, "InitializeInjection"));
  if (initialize != nullptr && initialize() != 0) return true;
  dlclose(library);
  return false;
}

void create_devices(Model& state) {
  if (state.devices.empty()) {
    for (uint32_t id = 0; id < settings().devices; ++id) state.devices.push_back({.id = id});
  }
  for (const Device& device : state.devices) {
    CUctx_st& context = state.contexts.create();
    context.place.device = device.id;
    state.primary_contexts.push_back(&context);
  }
}

CUresult initialize() {
  if (finished_for_good || status == CUDA_SUCCESS || initializing) return status;
  const std::lock_guard lock(init_mutex);
  if (status == CUDA_SUCCESS) return CUDA_SUCCESS;
  if (!handlers_installed) install_handlers();
  handlers_installed = true;
  initializing = true;
  injected = injected || inject();
  initializing = false;
  if (settings().devices == 0) return CUDA_ERROR_NO_DEVICE;
  locked(create_devices);
  status = CUDA_SUCCESS;
  for (const Device& device : devices()) report(device);
  notify(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, nullptr);
  return CUDA_SUCCESS;
}

Device find_device(CUdevice ordinal) {
  const std::vector<Device> all = devices();
  require(static_cast<size_t>(ordinal) < all.size(), CUDA_ERROR_INVALID_DEVICE);
  return all[ordinal];
}

}  // namespace

Model& model() {
  static auto* const state = new Model;
  return *state;
}

CUresult driver_status() { return status; }

std::vector<Device> devices() {
  if (status != CUDA_SUCCESS) return {};
  return locked([](Model& state) { return state.devices; });
}

void replace_devices(std::vector<Device> replacements) {
  locked([&](Model& state) { state.devices = std::move(replacements); });
}

extern "C" {

CUresult cuInit(unsigned int /*flags*/) { return initialize(); }

CUresult cuDriverGetVersion(int* version) {
  if (version == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *version = static_cast<int>(settings().driver_version);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return driver_call(__func__, [&] { *count = static_cast<int>(devices().size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return driver_call(__func__, [&] { *device = static_cast<CUdevice>(find_device(ordinal).id); });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return driver_call(__func__,
                     [&] { std::snprintf(name, size, "%s", find_device(device).name.c_str()); });
}

CUresult cuDeviceCanAccessPeer(int* possible, CUdevice device, CUdevice peer) {
  return driver_call(__func__,
                     [&] { *possible = find_device(device).id != find_device(peer).id ? 1 : 0; });
}

// All that these two do is to be seen by a tool.
CUresult cuProfilerStart() {
  return driver_call(__func__, [] {});
}

CUresult cuProfilerStop() {
  return driver_call(__func__, [] {});
}

}  // extern "C"
}  // namespace cudasim
