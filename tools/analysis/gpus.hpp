#pragma once

#include <map>
#include <optional>

#include "tools/analysis/finding.hpp"
#include "tools/analysis/gpu_time.hpp"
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
  // Of work whose time cannot be true. Empty if there is none.
  [[nodiscard]] std::string warning() const;
  // Of a GPU that is in use, but idle for much of the time in which another works.
  [[nodiscard]] std::optional<Finding> diagnose(Nanoseconds elapsed) const;

  GpuTime pooled;
  std::map<uint32_t, GpuTime> each;
  Usage usage;

 private:
  struct Stream {
    Nanoseconds waits_since = -1;  // The call of its latest wait for an event.
    Nanoseconds last_launch = -1;
    Place latest;  // The work that ends last, and how much later work has lain within it.
    uint32_t within_latest = 0;
    std::string latest_name;
  };

  Stream& stream_of(uint32_t device, uint32_t id);
  void check_times(const WorkEvent& work, Stream& stream);

  std::map<std::pair<uint32_t, uint32_t>, Stream> streams_;
  Occasions impossible_;
  std::string worst_impossible_;
};

}  // namespace gputape
