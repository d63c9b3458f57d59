#include "tools/analysis/causes.hpp"

#include <array>

namespace gputape {
namespace {

// In the order of Cause.
constexpr auto kWordings = std::to_array<CauseWording>({
    {"unknown", "with no sign of why",
     "Record with gputape run, or give torch.profiler with_stack=True, or put ranges around the "
     "host's work."},
    {"data_loader", "waiting for the DataLoader",
     "Use more workers, or do less for each sample. With pin_memory=True the copies overlap too."},
    {"gc", "Python garbage collection",
     "Call gc.freeze() after start-up, or collect on the same steps on every rank."},
    {"compile", "compiling",
     "TORCH_LOGS=recompiles says why; pad the shapes that change, or mark them dynamic."},
    {"checkpoint", "saving a checkpoint", "Save less often, or in the background."},
    {"sync", "catching up after a sync", "Keep the value on the GPU, or read it less often."},
    {"launch_bound", "launching short operations",
     "Use larger batches, torch.compile or CUDA graphs."},
    {"allocator", "allocating or freeing GPU memory",
     "If these are first calls, warm up before you measure. Otherwise keep shapes steady and do "
     "not empty the cache, or try expandable_segments:True."},
    {"module_loading", "loading kernels",
     "Warm up with every shape, or set CUDA_MODULE_LOADING=EAGER."},
    {"gil", "waiting for the GIL", "Move that thread's work to another process."},
    {"cpu_starved", "waiting for a processor",
     "Give the job more cores, or run fewer threads beside it."},
    {"io", "waiting for a file or the network", "Read or write in the background."},
    {"host_code", "in the host's own code",
     "Make that code faster, or run it beside the GPU's work."},
    {"other_rank", "waiting for another rank", "See what the other ranks do at that time."},
    {"queued", "with launched work queued",
     "Look for another process on the GPU, or for a wait on another GPU."},
    {"cuda_call", "inside a CUDA call",
     "If that is a first call, warm up before you measure. Otherwise look for copies of pageable "
     "memory, for CUDA calls of other threads, and for another process on the GPU."},
    {"work", "", ""},
});

}  // namespace

const CauseWording& wording_of(Cause cause) { return kWordings[static_cast<size_t>(cause)]; }

}  // namespace gputape
