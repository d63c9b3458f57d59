#pragma once

#include <map>
#include <optional>

#include "tools/analysis/finding.hpp"
#include "tools/analysis/gpu_time.hpp"
#include "tools/analysis/impossible_times.hpp"
#include "tools/analysis/usage.hpp"

namespace gputape {

// One process's GPUs, each alone and all pooled.
class Gpus {
 public:
  void add_wait(const WaitEvent& wait);
  // The gap is that of the pool, and what is exposed is on the work's own GPU.
  GpuTime::Change add_work(const WorkEvent& work, WorkClass kind);

  // Compute hides only the communication of its own GPU.
  [[nodiscard]] Nanoseconds overlap() const;
  [[nodiscard]] Nanoseconds exposed_communication() const {
    return pooled.communication.total - overlap();
  }
  // Of a GPU that is in use, but idle for much of the time in which another works.
  [[nodiscard]] std::optional<Finding> diagnose(Nanoseconds elapsed) const;

  GpuTime pooled;
  std::map<uint32_t, GpuTime> each;
  Usage usage;
  ImpossibleTimes impossible_times;

 private:
  struct Stream {
    Nanoseconds waits_since = -1;  // The call of its latest wait for an event.
    Nanoseconds last_launch = -1;
    ImpossibleTimes::Stream order;
  };

  Stream& stream_of(uint32_t device, uint32_t id);

  std::map<std::pair<uint32_t, uint32_t>, Stream> streams_;
};

}  // namespace gputape
