// Modules, functions and kernel launches. Kernels take time but compute nothing.
#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "tests/simulator/driver/model.hpp"
#include "tests/simulator/driver/settings.hpp"

namespace cudasim {
namespace {

constexpr Nanos kShortestKernel = 2000;
constexpr uint64_t kThreadsPerNano = 20;
constexpr uint16_t kRegistersPerThread = 16;

uint64_t volume(const std::array<int32_t, 3>& size) {
  return static_cast<uint64_t>(size[0]) * size[1] * size[2];
}

std::array<int32_t, 3> dimensions(unsigned int x, unsigned int y, unsigned int z) {
  return {static_cast<int32_t>(x), static_cast<int32_t>(y), static_cast<int32_t>(z)};
}

// A kernel called spin, or NAME_spin, runs for as many nanoseconds as its first, 64-bit, argument
// says.
Nanos duration(const Work& kernel, void** arguments) {
  const std::string_view name = kernel.name;
  if (arguments != nullptr &&
      (name == "spin" || name.ends_with("_spin") || name.starts_with("_Z4spin"))) {
    Nanos requested = 0;
    std::memcpy(&requested, arguments[0], sizeof requested);
    return std::max(requested, kShortestKernel);
  }
  return kShortestKernel + volume(kernel.grid) * volume(kernel.block) / kThreadsPerNano;
}

void launch(const CUlaunchConfig& config, CUfunction function, void** arguments) {
  const Nanos start = now();
  Operation operation;
  Work& work = operation.work;
  work.grid = dimensions(config.gridDimX, config.gridDimY, config.gridDimZ);
  work.block = dimensions(config.blockDimX, config.blockDimY, config.blockDimZ);
  work.registers = kRegistersPerThread;
  work.dynamic_shared = static_cast<int32_t>(config.sharedMemBytes);
  const bool first_launch = locked([&](Model& state) {
    work.name = state.functions.at(function).name.c_str();
    const Device& device = state.devices.at(live_context().place.device);
    require(volume(work.grid) != 0 && volume(work.block) != 0 &&
                volume(work.block) <= device.threads_per_block,
            CUDA_ERROR_INVALID_VALUE);
    const int64_t every = settings().internal_launch_every;
    if (every != 0 && ++state.launches % every == 0) outermost_call().internal_launch = true;
    return !std::exchange(function->loaded, true);
  });
  if (first_launch) {
    report(Overhead{start, now(), current_correlation(), kLazyFunctionLoading});
  }
  operation.duration = duration(work, arguments);
  submit(config.hStream, operation);
}

}  // namespace

// Functions outlive their module, because records that are still buffered point at their names.
CUfunction make_function(const char* name) {
  return locked([&](Model& state) {
    CUfunc_st& function = state.functions.create();
    function.name = name;
    return &function;
  });
}

const char* name_of(CUfunction function) {
  return function != nullptr ? function->name.c_str() : nullptr;
}

extern "C" {

// Only PTX text is understood.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return driver_call(__func__, [&] {
    const std::string_view text = static_cast<const char*>(image);
    require(text.find(".version") != std::string_view::npos, CUDA_ERROR_INVALID_IMAGE);
    *module = locked([&](Model& state) {
      CUmod_st& loaded = state.modules.create();
      loaded.image = text;
      return &loaded;
    });
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return driver_call(__func__,
                     [&] { locked([&](Model& state) { state.modules.destroy(module); }); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return driver_call(__func__, [&] {
    const std::string entry = std::string(".entry ") + name + "(";
    const size_t found =
        locked([&](Model& state) { return state.modules.at(module).image.find(entry); });
    require(found != std::string::npos, CUDA_ERROR_NOT_FOUND);
    *function = make_function(name);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
                        unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                        unsigned int block_z, unsigned int shared_bytes, CUstream stream,
                        void** arguments, void** /*extra*/) {
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x, block_y,
                              block_z, shared_bytes, stream, nullptr, 0};
  const cuLaunchKernel_params parameters{function, grid_x,    grid_y,  grid_z,
                                         block_x,  block_y,   block_z, shared_bytes,
                                         stream,   arguments, nullptr};
  return driver_call(
      __func__, [&] { launch(config, function, arguments); }, name_of(function), &parameters);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** /*extra*/) {
  return driver_call(__func__, [&] { launch(*config, function, arguments); }, name_of(function));
}

}  // extern "C"
}  // namespace cudasim
