// Makes PyTorch's CPU operators launch on the simulator, from within, as CUDA's operators do.
#include <ATen/record_function.h>

#include <torch/csrc/distributed/c10d/ParamCommsUtils.hpp>

namespace {

using Launch = int (*)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                       void*, void**, void**);

struct Gpu {
  Launch launch;
  int (*synchronize)(void* stream);
  void* stream;
  void* kernel;
  uint64_t nanoseconds;
};
const Gpu* gpu = nullptr;

void launch(void* kernel, uint64_t nanoseconds) {
  void* argument = &nanoseconds;
  gpu->launch(kernel, 1, 1, 1, 32, 1, 1, 0, gpu->stream, &argument, nullptr);
}

std::unique_ptr<at::ObserverContext> on_operator(const at::RecordFunction& op) {
  const std::string_view name = op.name();
  if (name == "aten::addmm" || name == "aten::mm") launch(gpu->kernel, gpu->nanoseconds);
  if (name == "aten::_local_scalar_dense") gpu->synchronize(gpu->stream);
  return nullptr;
}

// PyTorch has it from 2.12.
template <class Info>
void set_sequence(Info& info, int64_t sequence) {
  if constexpr (requires { info.setSequenceInfo(sequence, false); })
    info.setSequenceInfo(sequence, false);
}

}  // namespace

// Call it once CUDA has started, so that it comes after the tracer's observer.
extern "C" void launch_from_operators(const Gpu* state) {
  gpu = state;
  at::addGlobalCallback(at::RecordFunctionCallback(on_operator));
}

// As ProcessGroupNCCL does.
extern "C" void launch_collective(void* kernel, uint64_t nanoseconds, int64_t sequence, int rank,
                                  int size) {
  auto info = std::make_shared<torch::ParamCommsDebugInfo>(
      std::tuple<std::string, std::string>("0", "default_pg"), rank, "allreduce", 1024, 1024,
      at::kFloat, std::vector<int64_t>(), std::vector<int64_t>(), 0, 1, size);
  set_sequence(*info, sequence);
  const c10::DebugInfoGuard described(c10::DebugInfoKind::PARAM_COMMS_INFO, info);
  RECORD_FUNCTION(at::kParamCommsCallName, std::vector<c10::IValue>());
  launch(kernel, nanoseconds);
}
