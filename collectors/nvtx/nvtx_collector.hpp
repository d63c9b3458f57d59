#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "collectors/core/launch_context.hpp"
#include "collectors/core/source.hpp"
#include "collectors/core/thread_queues.hpp"
#include "collectors/nvtx/kept_strings.hpp"
#include "collectors/nvtx/nccl_calls.hpp"
#include "collectors/nvtx/range_pairer.hpp"

namespace gputape::nvtx {

// Queues NVTX calls on the job's threads.
class NvtxCollector final : public Source {
 public:
  // Unless it `records`, its ranges only mark steps. The budget is for the ranges that are open.
  NvtxCollector(SourceHost& host, SourceLinks& links, bool records, ChunkPool& chunks,
                size_t memory_budget, size_t string_room);

  void push(Domain domain, Name name, std::span<const Payload> payloads = {}) noexcept;
  void pop(Domain domain, std::span<const Payload> payloads = {}) noexcept;
  void mark(Domain domain, Name name) noexcept;
  // Gives 0 if the range is not recorded.
  uint64_t start(Domain domain, Name name) noexcept;
  void end(uint64_t id) noexcept;

  SourceHost& host() { return host_; }
  // For the strings that the program registers.
  [[nodiscard]] size_t string_room() const { return string_room_; }

  bool drain(RecordSink& sink) override;
  void complete_block(segment::BlockEncoder& encoder) override;
  void request_stop() override { stopped_ = true; }

 private:
  // A domain's stack as the job's thread sees it.
  struct Nesting {
    Domain domain;
    uint64_t depth = 0;
    // A bit for each of the first 64 levels whose push was dropped, so that a range counts once.
    uint64_t dropped = 0;
  };

  struct Queue final : ThreadQueue {
    using ThreadQueue::ThreadQueue;

    // The job's thread uses these.
    std::vector<Nesting> nestings;
    NcclCalls::Group nccl_group;
    bool busy = false;
    // The encoding thread uses these.
    alignas(64) RangePairer::Stacks stacks;
  };

  void on_own_queue(auto use) noexcept;
  bool enqueue(Queue& queue, Action action, Domain domain, uint64_t key, Name name,
               std::string_view args = {});

  SourceHost& host_;
  SourceLinks& links_;
  const bool records_;
  const clockid_t clock_;
  const size_t string_room_;
  std::atomic<bool> stopped_{false};
  ThreadQueues<Queue> queues_;
  NcclCalls nccl_;
  RangePairer pairer_;
};

}  // namespace gputape::nvtx
