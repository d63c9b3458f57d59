// The ways in: the loader, the CUDA driver and NVTX. exports.map lists what is exported.

#include <unistd.h>

#include <cstdlib>

#include "collectors/nvtx/handlers.hpp"
#include "collectors/threads.hpp"
#include "inject/job_environment.hpp"
#include "inject/messages.hpp"
#include "inject/missed_start.hpp"
#include "inject/tracer.hpp"

namespace gputape {
namespace {

pid_t loaded_in = 0;

void at_exit(int status, void* /*argument*/) {
  guarded([&] {
    Tracer* tracer = Tracer::existing();
    if (!Tracer::has_seen_cuda_start() && loaded_in == getpid()) {
      if (const auto cause = why_cuda_never_called())
        print_warning("GPU work was not recorded: " + *cause);
    }
    if (tracer != nullptr) tracer->on_exit(status);
  });
}

// When preloaded, this is the first exit handler registered, and so it runs after all others and
// after every destructor.
[[gnu::constructor]] void on_load() {
  loaded_in = getpid();
  guarded(prepare_environment);
  on_exit(at_exit, nullptr);
}

}  // namespace
}  // namespace gputape

// NOLINTBEGIN(readability-identifier-naming): the driver and NVTX look these names up.

// On 0 the driver would unload us and try again at the next cuInit.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  gputape::guarded([] { gputape::Tracer::get().on_cuda_start(); });
  return 1;
}

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    gputape::nvtx::GetExportTable get_export_table) {
  return gputape::nvtx::install_handlers(get_export_table, gputape::Tracer::nvtx_collector) ? 1 : 0;
}

// NOLINTEND(readability-identifier-naming)
