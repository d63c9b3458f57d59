#pragma once

#include <unordered_map>
#include "tools/model/block_cache.hpp"
#include "tools/model/join_context.hpp"
#include "tools/model/operators.hpp"
#include "tools/model/step_scout.hpp"
#include "tools/model/stream_captures.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {

// Follows what is open on each host thread, and so gives each call its step, ranges and operator.
class HostJoin {
 public:
  explicit HostJoin(JoinContext& context) : context_(context) {}

  void add_call(const Call& call, LoadedBlock& block, const Item& item);
  template <class Record>
  void add_range(LoadedBlock& block, const Item& item) {
    add_range(block.record<Record>(item), block, BlockCache::entry_of<Record>(block, item), item);
  }
  void add_stack_sample(LoadedBlock& block, const Item& item);
  // Before each record.
  void add_found_steps_up_to(const LoadedBlock& block, const Item& item) {
    if (next_found_step_ < context_.process.found_steps.size()) add_found_steps(block, item.start);
  }

 private:
  struct Thread {
    ThreadAnnotations annotations;
    ThreadOperators operators;
    // The last runtime call, within which driver calls are left out.
    Timed runtime_call;
    uint32_t runtime_correlation = 0;
    uint32_t backward_caller = 0;  // If it is one of autograd's: the thread that it works for.
  };

  // What the args of a range tell of communication.
  struct Communication {
    std::shared_ptr<const Collective> collective;
    Communicator communicator;
  };

  Thread& thread(uint32_t id);
  void forget_idle_threads(Nanoseconds now);
  static bool is_within_runtime_call(const Call& call, CallTraits traits, Thread& caller,
                                     const Item& item);
  void infer_launcher(const Call& call, Timed times, Thread& caller,
                      std::shared_ptr<const Launcher>& launcher);
  void follow_graphs(const Call& call, const RecentCall& recent);
  void add_range(const Range& range, LoadedBlock& block, BlockCache::Entry& entry,
                 const Item& item);
  void fill(BlockCache::Entry& entry, const Range& range, LoadedBlock& block);
  const Communication& communication_in(const Range& range);
  void add_nccl_range(const Range& range, Timed times);
  void add_found_steps(const LoadedBlock& block, Nanoseconds now);
  void add_step(const RangeEvent& event, bool is_chosen);
  void add_operator(const RangeEvent& event, const BlockCache::Entry& entry, bool is_chosen);
  void follow_backward(const Range& range, const ForwardOperators::Forward* forward, Timed times);

  JoinContext& context_;
  std::unordered_map<uint32_t, Thread> threads_;
  std::pair<uint32_t, Thread*> last_thread_{0, nullptr};
  size_t threads_after_sweep_ = 0;
  CapturingThreads capturing_;
  ForwardOperators forward_;
  size_t next_found_step_ = 0;
  ArgsCache<Communication> communication_;
  std::unique_ptr<StepScout> scout_;  // Made when it is first needed.
};

}  // namespace gputape
