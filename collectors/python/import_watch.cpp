#include "collectors/python/import_watch.hpp"

#include <atomic>

#include "collectors/python/api.hpp"

namespace gputape::python {
namespace {

std::atomic<void (*)()> import_listener{nullptr};

int on_audit(const char* event, Object* /*arguments*/, void* /*data*/) {
  if (import_listener.load(std::memory_order_relaxed) == nullptr ||
      std::string_view(event) != "import") {
    return 0;
  }
  // By then PyTorch's libraries are loaded and set up.
  const Api& api = *Api::find();
  if (api.is_initialized() == 0 || api.global("torch.optim.optimizer", "Optimizer") == nullptr)
    return 0;
  if (const auto listener = import_listener.exchange(nullptr)) listener();
  return 0;
}

}  // namespace

void watch_for_torch_import(void (*on_imported)()) {
  const Api* api = Api::find();
  // Once it runs, adding a hook needs the GIL.
  if (api == nullptr || api->is_initialized() != 0) return;
  import_listener = on_imported;
  api->add_audit_hook(on_audit, nullptr);
}

}  // namespace gputape::python
