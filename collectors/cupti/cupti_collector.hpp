#pragma once

#include <cstddef>
#include <cstdint>

#include "collectors/collector.hpp"
#include "collectors/cupti/search.hpp"
#include "collectors/launch_context.hpp"
#include "common/settings.hpp"

namespace gputape::cupti {

// Records GPU work and CUDA calls. A process has at most one, as CUPTI has one subscriber.
class CuptiCollector : public Collector {
 public:
  // Loads CUPTI and calls nothing in it. For a thread of the job, once the driver is loaded. Throws
  // std::runtime_error with cause and remedy, as start() does.
  static FoundCupti find(const Settings& settings);

  // Subscribes, and collects `trace`, which may be empty. If it throws, it leaves CUPTI as it was.
  // `is_late` unless the driver is initialising.
  static CuptiCollector* start(const FoundCupti& library, CollectorHost& host, Wiring& wiring,
                               const Settings& settings, size_t memory_budget, TraceSet trace,
                               bool is_late);

  // In a forked child, where CUPTI's threads are gone and a flush would hang.
  static void abandon_after_fork();

  // Adds to what is collected, and undoes an `is_last`. Throws std::runtime_error.
  virtual void collect(TraceSet trace) = 0;
  // Stands for all that has been launched so far. `is_last` if no window remains open.
  virtual uint64_t mark_launches(bool is_last) = 0;
  // If they have not all finished and come back, asks for them again.
  virtual bool has_delivered(uint64_t mark) = 0;
  // Turns every kind and callback off, bar those for graph capture. Work in flight stays untimed.
  virtual void pause() = 0;

  // Fetches all that CUPTI holds, finished or not. It must come before the driver shuts down, and
  // gives up after a time, since a job may exit because its GPU hangs.
  virtual void flush_for_exit() = 0;

  // Takes our records out of CUPTI and leaves it for good, as if we had never been there. True if
  // it was ours until now.
  virtual bool release() = 0;

  [[nodiscard]] virtual uint32_t cupti_version() const = 0;
  [[nodiscard]] virtual uint32_t driver_version() const = 0;

 protected:
  ~CuptiCollector() = default;
};

}  // namespace gputape::cupti
