#pragma once

#include <cstddef>
#include <cstdint>

#include "collectors/collector.hpp"
#include "common/settings.hpp"

namespace gputape::cupti {

// Records GPU work and CUDA calls. A process has at most one, as CUPTI has one subscriber.
class CuptiCollector : public Collector {
 public:
  // Finds CUPTI and subscribes to it. Throws std::runtime_error, with cause and remedy, and then
  // leaves CUPTI as it was. Call it only from within the driver's initialisation.
  static CuptiCollector* start(CollectorHost& host, const Settings& settings, size_t memory_budget);

  // In a forked child, where CUPTI's threads are gone and a flush would hang.
  static void abandon_after_fork();

  // Fetches all that CUPTI holds, finished or not. It must come before the driver shuts down, and
  // gives up after a time, since a job may exit because its GPU hangs.
  virtual void flush_for_exit() = 0;

  // Takes our records out of CUPTI and leaves it for good, as if we had never been there. True if
  // it was recording until now.
  virtual bool release() = 0;

  [[nodiscard]] virtual uint32_t cupti_version() const = 0;
  [[nodiscard]] virtual uint32_t driver_version() const = 0;

 protected:
  ~CuptiCollector() = default;
};

}  // namespace gputape::cupti
