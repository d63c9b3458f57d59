#include "collectors/cupti/launch_stream.hpp"

#include "common/cuda_calls.hpp"

namespace gputape::cupti {

std::optional<CUstream> stream_of(std::string_view name, const void* parameters) {
  if (parameters == nullptr) return std::nullopt;
  const auto as = [&]<class Parameters>(Parameters /*tag*/) -> const Parameters& {
    return *static_cast<const Parameters*>(parameters);
  };
  if (name.starts_with("__")) return std::nullopt;
  name = shown_call_name(name);
  if (name == "cudaLaunchKernel") return as(cudaLaunchKernel_v7000_params{}).stream;
  if (name == "cudaLaunchKernelExC") return as(cudaLaunchKernelExC_v11060_params{}).config->stream;
  if (name == "cudaGraphLaunch") return as(cudaGraphLaunch_v10000_params{}).stream;
  if (name == "cudaMemcpyAsync") return as(cudaMemcpyAsync_v3020_params{}).stream;
  if (name == "cudaMemsetAsync") return as(cudaMemsetAsync_v3020_params{}).stream;
  if (name == "cuLaunchKernel") return as(cuLaunchKernel_params{}).hStream;
  if (name == "cuLaunchKernelEx") return as(cuLaunchKernelEx_params{}).config->hStream;
  if (name == "cuGraphLaunch") return as(cuGraphLaunch_params{}).hStream;
  return std::nullopt;
}

}  // namespace gputape::cupti
