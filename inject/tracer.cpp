#include "inject/tracer.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "collectors/threads.hpp"
#include "common/environment.hpp"
#include "inject/messages.hpp"

namespace gputape {
namespace {

std::atomic<Tracer*> current{nullptr};

// A forked child inherits these, as it does the state of the driver and of CUPTI.
std::atomic<bool> is_forked{false};
std::atomic<bool> cuda_has_started{false};
std::atomic<bool> cupti_is_used{false};
std::atomic<bool> has_other_client{false};

// CUPTI and the driver may call our entry points while we are calling them.
thread_local bool is_starting = false;

class StartScope {
 public:
  explicit StartScope(std::mutex& mutex) : lock_(mutex) { is_starting = true; }
  StartScope(const StartScope&) = delete;
  StartScope& operator=(const StartScope&) = delete;
  ~StartScope() { is_starting = false; }

 private:
  std::lock_guard<std::mutex> lock_;
};

}  // namespace

Tracer::Tracer(JobSettings job) : pid_(getpid()), job_(std::move(job)), recorder_(job_.settings) {}

Tracer& Tracer::get() {
  if (Tracer* tracer = current) return *tracer;
  static std::atomic_flag watching_forks;
  if (!watching_forks.test_and_set()) pthread_atfork(nullptr, nullptr, on_fork_in_child);

  std::unique_ptr<Tracer> made(new Tracer(read_settings()));
  Tracer* first = nullptr;
  if (!current.compare_exchange_strong(first, made.get())) return *first;
  Tracer& tracer = *made.release();
  for (const std::string& complaint : tracer.job_.complaints) {
    if (!is_forked) tracer.recorder_.warn(complaint, false);
  }
  return tracer;
}

// The pid tells of a child made by clone() or _Fork(), which run no fork handlers.
Tracer* Tracer::existing() {
  Tracer* tracer = current;
  return tracer != nullptr && tracer->pid_ == getpid() ? tracer : nullptr;
}

bool Tracer::has_seen_cuda_start() { return cuda_has_started; }

void Tracer::on_fork_in_child() {
  current = nullptr;
  is_forked = true;
  cupti::CuptiCollector::abandon_after_fork();
}

bool Tracer::start_recording() {
  const bool is_first = !std::exchange(has_tried_recording_, true);
  const Settings& settings = job_.settings;
  if (!recorder_.start()) return false;
  if (is_first && !is_forked && job_.default_output && !settings.quiet &&
      runner_link() == nullptr && rank_from_environment().value_or(0) == 0) {
    print_line("recording to " + settings.output);
  }
  return true;
}

void Tracer::on_cuda_start() {
  cuda_has_started = true;
  if (is_starting) return;
  const StartScope scope(start_mutex_);
  if (std::exchange(has_tried_cupti_, true) || cupti_is_used) return;
  const TraceSet trace = job_.settings.trace;
  const auto conflict = injection_conflict(kNvtxInjectionVariable);
  if (conflict && trace.has(Traced::Nvtx))
    recorder_.warn("NVTX is not recorded: " + *conflict, false);
  try {
    if (trace.needs_cupti()) start_cupti();
  } catch (const std::exception& error) {
    recorder_.warn(std::string("GPU work is not recorded: ") + error.what(), true);
  }
}

void Tracer::start_cupti() {
  if (has_other_client) {
    throw std::runtime_error(
        "the program has started a CUPTI client of its own, such as "
        "torch.profiler; run without that client to record it");
  }
  const Settings& settings = job_.settings;
  cupti::CuptiCollector* collector =
      cupti::CuptiCollector::start(recorder_, settings, MemoryShares(settings.memory_limit).cupti);
  cupti_is_used = true;
  recorder_.facts().set_versions(collector->cupti_version(), collector->driver_version());
  recorder_.look_for_rank();
  if (!start_recording()) {
    collector->release();
    return;
  }
  cupti_ = collector;
  recorder_.add_collector(*collector);
  // Registered here, it runs before the driver's own exit handler. Ours from the constructor
  // runs after.
  const int failed = std::atexit([] {
    if (Tracer* tracer = existing()) guarded([&] { tracer->before_driver_shuts_down(); });
  });
  if (failed != 0)
    recorder_.warn("the last GPU records will be missing: atexit failed; free some memory", true);
}

nvtx::NvtxCollector* Tracer::nvtx_collector(bool opens) noexcept {
  Tracer* tracer = current.load(std::memory_order_acquire);
  if (tracer == nullptr || !tracer->has_tried_nvtx_.load(std::memory_order_acquire)) [[unlikely]] {
    // A forked child that only closes its parent's ranges has nothing to record.
    if (is_starting || (is_forked && !opens)) return nullptr;
    guarded([&] {
      tracer = &get();
      tracer->start_nvtx();
    });
  }
  return tracer == nullptr ? nullptr : tracer->nvtx_.load(std::memory_order_acquire);
}

void Tracer::start_nvtx() {
  const StartScope scope(start_mutex_);
  if (has_tried_nvtx_) return;
  const Settings& settings = job_.settings;
  try {
    if (settings.trace.has(Traced::Nvtx) && start_recording()) {
      nvtx_ = new nvtx::NvtxCollector(recorder_, MemoryShares(settings.memory_limit).thread_queues);
      recorder_.add_collector(*nvtx_);
    }
  } catch (const std::exception& error) {
    recorder_.warn(std::string("NVTX is not recorded: ") + error.what(), true);
  }
  has_tried_nvtx_ = true;
}

void Tracer::on_other_cupti_client() {
  if (is_starting) return;
  has_other_client = true;
  Tracer* tracer = existing();
  if (tracer == nullptr) return;
  const StartScope scope(tracer->start_mutex_);
  cupti::CuptiCollector* collector = tracer->cupti_;
  if (collector != nullptr && collector->release()) {
    tracer->recorder_.warn(
        "GPU work is no longer recorded: the program has started a CUPTI client of its "
        "own, such as torch.profiler, and gputape has stepped aside; run without "
        "that client to record it all",
        true);
  }
}

// The records go to disk at once, since a later exit handler may crash or call _exit.
void Tracer::before_driver_shuts_down() {
  if (cupti::CuptiCollector* collector = cupti_) collector->flush_for_exit();
  recorder_.flush_and_wait();
}

void Tracer::on_exit(int status) {
  recorder_.look_for_rank();
  recorder_.finish(status);
}

}  // namespace gputape
