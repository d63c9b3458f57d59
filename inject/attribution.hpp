#pragma once

#include <atomic>
#include <mutex>

#include "collectors/launch_context.hpp"
#include "collectors/native/stack_reader.hpp"
#include "collectors/python/stack_reader.hpp"
#include "collectors/torch/op_collector.hpp"
#include "inject/recorder.hpp"

namespace gputape {

// The sources that say who launched something: PyTorch's operators, and Python and native stacks.
// Each is attached when it is first wanted and its library is there. One that fails is reported
// once and stays off.
class Attribution {
 public:
  // What PyTorch and Python call. They outlive a fork, so they must find the current process's state.
  struct Callbacks {
    torch::OpCollector* (*find_ops)(bool begins) noexcept;
    int (*on_python_ready)(void*);
  };
  Attribution(Recorder& recorder, Wiring& wiring, const Settings& settings, Callbacks callbacks);

  // For any thread, as often as it likes. It takes the loader's lock until all is attached.
  void attach();
  // With the GIL. True once the optimizers are hooked.
  bool hook_python(void (*on_optimizer_step)(const void*));
  // With the GIL.
  void name_new_modules();

  [[nodiscard]] torch::OpCollector* ops() const { return ops_.load(std::memory_order_acquire); }
  Origin stacks_here(TraceSet wanted) noexcept;
  Origin origin_of_launch() noexcept;
  Origin origin_of_graph_node() noexcept;

 private:
  void attach_what_is_wanted();
  void attach_stack_readers(TraceSet wanted);
  void attach_observer(TraceSet wanted);
  void warn_of_python(const std::exception& error);

  Recorder& recorder_;
  Wiring& wiring_;
  const Settings& settings_;
  const Callbacks callbacks_;

  std::atomic<torch::OpCollector*> ops_{nullptr};
  std::atomic<python::StackReader*> python_{nullptr};
  std::atomic<native::StackReader*> native_{nullptr};
  std::atomic<bool> is_hook_on_its_way_{false};
  std::atomic<bool> has_hook_{false};

  // Whoever finds it taken leaves the work to the holder, who may be waiting for the loader.
  std::mutex mutex_;
  std::atomic<bool> is_asked_again_{false};
  bool has_tried_python_ = false;
  bool has_found_torch_ = false;
  bool has_refused_torch_ = false;
};

}  // namespace gputape
