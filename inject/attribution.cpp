#include "inject/attribution.hpp"

#include <dlfcn.h>

#include <utility>

#include "collectors/python/torch_hooks.hpp"

namespace gputape {
namespace {

constexpr TraceSet kFromOperators = {Traced::Steps, Traced::Ops, Traced::Python, Traced::Modules};

// A forked child inherits it, with PyTorch's list of observers. It is leaked at exit.
torch::Observer* observer = nullptr;
torch::Detail observed_detail = torch::Detail::Annotations;

}  // namespace

Attribution::Attribution(Recorder& recorder, Wiring& wiring, const Settings& settings, Callbacks callbacks)
    : recorder_(recorder), wiring_(wiring), settings_(settings), callbacks_(callbacks) {}

void Attribution::attach() {
  for (is_asked_again_ = true; is_asked_again_;) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    is_asked_again_ = false;
    attach_what_is_wanted();
  }
}

void Attribution::attach_what_is_wanted() {
  const TraceSet wanted = wiring_.attributing;
  attach_stack_readers(wanted);
  if (!(wanted | settings_.trace).has_any(kFromOperators)) return;
  if (!has_refused_torch_) attach_observer(wanted);
  if (has_found_torch_ && settings_.trace.has(Traced::Steps) && !has_hook_ &&
      !is_hook_on_its_way_.exchange(true)) {
    // Without Python it stays on its way for good.
    if (!python::call_soon(callbacks_.on_python_ready)) is_hook_on_its_way_ = python::Api::find() == nullptr;
  }
}

void Attribution::attach_stack_readers(TraceSet wanted) {
  if (wanted.has(Traced::Native) && native_ == nullptr) {
    const auto [reader, problem] = native::StackReader::attach(recorder_.frames());
    if (!problem.empty()) recorder_.warn(problem, false);
    native_ = reader;
  }
  if (!wanted.has_any(kPythonStacks) || std::exchange(has_tried_python_, true)) return;
  try {
    if (const python::Api* api = python::Api::find()) {
      python_ = new python::StackReader(*api, recorder_.frames());
    } else if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr) {
      throw std::runtime_error("this Python is older than 3.10; use a newer one");
    }
  } catch (const std::runtime_error& error) {
    warn_of_python(error);
  }
}

void Attribution::warn_of_python(const std::exception& error) {
  recorder_.warn(std::string("Python stacks and modules are not recorded: ") + error.what(), true);
}

void Attribution::attach_observer(TraceSet wanted) {
  // A paused job needs only the ranges that mark its steps.
  const torch::Detail detail = wanted.empty()                                ? torch::Detail::Annotations
                               : wiring_.collecting.load().has(Traced::Shapes) ? torch::Detail::Inputs
                                                                             : torch::Detail::Operators;
  if (observer == nullptr || observed_detail != detail) {
    delete std::exchange(observer, nullptr);
    auto [attached, problem] = torch::Observer::attach(torch::listener_for(callbacks_.find_ops), detail);
    if (!problem.empty()) recorder_.warn(problem, attached == nullptr);
    has_refused_torch_ = attached == nullptr && !problem.empty();
    observer = attached.release();
    observed_detail = detail;
  }
  has_found_torch_ = has_found_torch_ || observer != nullptr || has_refused_torch_;
  if (observer == nullptr || ops_ != nullptr) return;
  ops_ = new torch::OpCollector(recorder_, wiring_, recorder_.chunks());
  recorder_.add_collector(*ops_);
}

bool Attribution::hook_python(void (*on_optimizer_step)(const void*)) {
  if (!has_hook_ && settings_.trace.has(Traced::Steps)) has_hook_ = python::hook_optimizers(on_optimizer_step);
  is_hook_on_its_way_ = false;
  return has_hook_;
}

void Attribution::name_new_modules() {
  if (python::StackReader* reader = python_) reader->name_new_modules();
}

Origin Attribution::stacks_here(TraceSet wanted) noexcept {
  Origin origin;
  if (python::StackReader* reader = python_; reader != nullptr && wanted.has_any(kPythonStacks)) {
    try {
      origin = reader->read(wanted.has(Traced::Python), wanted.has(Traced::Modules));
    } catch (const std::exception& error) {
      guarded([&] { warn_of_python(error); });
    }
  }
  if (native::StackReader* reader = native_; reader != nullptr && wanted.has(Traced::Native))
    origin.native = reader->read();
  return origin;
}

Origin Attribution::origin_of_launch() noexcept {
  Origin origin;
  guarded([&] { origin = LaunchContext::of_this_thread().attribute(stacks_here(wiring_.attributing)); });
  return origin;
}

Origin Attribution::origin_of_graph_node() noexcept {
  Origin origin = origin_of_launch();
  guarded([&] {
    for (const LaunchContext::Scope& scope : LaunchContext::of_this_thread().scopes()) {
      if (scope.step_role == StepRole::Profiler) continue;
      // A collective keeps its arguments in the place of a file.
      const bool has_json = scope.name == "record_param_comms";
      origin.scope = recorder_.frames().add(origin.scope, scope.kind, scope.name,
                                            has_json ? scope.args : std::string_view());
      if (origin.scope == 0) break;
    }
  });
  return origin;
}

}  // namespace gputape
