#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "collectors/cupti/api.hpp"
#include "collectors/launch_context.hpp"
#include "collectors/loss_counters.hpp"

namespace gputape::cupti {

// Who made each call and each graph node, from CUPTI's callback until its record is encoded.
class Origins {
 public:
  Origins(const Api& api, Wiring& wiring, LossCounters& losses, size_t memory_budget);

  // On the job's threads.
  void note_call(uint32_t correlation);
  void note_graph_node(CUpti_CallbackId id, const CUpti_GraphData& data);

  Origin of_call(uint32_t correlation) {
    return has_calls_.load(std::memory_order_relaxed) ? find_call(correlation) : Origin();
  }
  Origin of_node(uint64_t node);

 private:
  struct CallSlot {
    uint32_t correlation = 0;
    Origin origin;
  };

  Origin find_call(uint32_t correlation);
  void set_node(uint64_t node, Origin origin);

  const Api& api_;
  Wiring& wiring_;
  LossCounters& losses_;
  const size_t most_nodes_;
  std::atomic<bool> has_calls_{false};

  std::mutex mutex_;
  std::vector<CallSlot> calls_;  // By the low bits of the ID.
  std::unordered_map<uint64_t, Origin> nodes_;
  // Their records may still be on their way, so they go only when room is needed.
  std::deque<uint64_t> destroyed_nodes_;
};

}  // namespace gputape::cupti
