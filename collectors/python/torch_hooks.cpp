#include "collectors/python/torch_hooks.hpp"

#include <atomic>

#include "collectors/python/api.hpp"

namespace gputape::python {
namespace {

std::atomic<void (*)()> import_listener{nullptr};
std::atomic<void (*)(const void*)> step_listener{nullptr};

Object* post_hooks(const Api& api) {
  return api.global("torch.optim.optimizer", "_global_optimizer_post_hooks");
}

int on_audit(const char* event, Object* /*arguments*/, void* /*data*/) {
  if (import_listener.load(std::memory_order_relaxed) == nullptr ||
      std::string_view(event) != "import") {
    return 0;
  }
  const Api& api = *Api::find();
  if (api.is_initialized() == 0 || post_hooks(api) == nullptr) return 0;
  if (const auto listener = import_listener.exchange(nullptr)) listener();
  return 0;
}

// The hook's caller is the wrapper that PyTorch puts around every step().
bool is_within_another_step(const Api& api) {
  Object* const wrapper = api.current_frame();
  if (wrapper == nullptr) return false;
  const Owned code(api.code_of_frame(wrapper));
  for (Owned frame(api.outer_frame(wrapper)); frame.get() != nullptr;
       frame = Owned(api.outer_frame(frame.get()))) {
    if (Owned(api.code_of_frame(frame.get())).get() == code.get()) return true;
  }
  return false;
}

Object* after_step(Object* /*self*/, Object* arguments) {
  const Api& api = *Api::find();
  const Object* const optimizer = api.tuple_item(arguments, 0);
  if (optimizer != nullptr && !is_within_another_step(api)) step_listener.load()(optimizer);
  api.clear_error();
  return api.new_none();
}

}  // namespace

void watch_for_torch_import(void (*on_imported)()) {
  const Api* api = Api::find();
  // Once it runs, adding a hook needs the GIL.
  if (api == nullptr || api->is_initialized() != 0) return;
  import_listener = on_imported;
  api->add_audit_hook(on_audit, nullptr);
}

bool hook_optimizers(void (*on_step)(const void* optimizer)) {
  static constexpr Builtin kHook{"gputape_after_step", after_step, Builtin::kTakesTuple, nullptr};
  const Api& api = *Api::find();
  Object* const hooks = post_hooks(api);
  if (hooks == nullptr) return false;
  step_listener = on_step;
  const Owned hook(api.new_builtin(&kHook, nullptr, nullptr));
  const bool is_set = hook.get() != nullptr && api.set_item(hooks, "gputape", hook.get()) == 0;
  if (!is_set) api.clear_error();
  return is_set;
}

}  // namespace gputape::python
