#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "collectors/core/launch_context.hpp"

namespace gputape::torch {

// The calls of backward() that are under way, for autograd's threads to find. Any thread may use
// it.
class BackwardCalls {
 public:
  void begin(std::shared_ptr<BackwardCall> call) {
    const std::lock_guard lock(mutex_);
    calls_.push_back(std::move(call));
    ++changes_;
  }

  void end(uint32_t thread) {
    const std::lock_guard lock(mutex_);
    for (const auto& call : calls_) {
      if (call->thread == thread) call->has_returned = true;
    }
    std::erase_if(calls_, [](const auto& call) { return call->has_returned.load(); });
    ++changes_;
  }

  // Sets the call that this autograd thread works for. Several threads can share it, and then only
  // a node's forward thread tells whose the node is; 0 is none.
  void find_caller(LaunchContext& context, uint64_t forward_thread) {
    if (context.caller_holds_until == changes_) return;
    const std::lock_guard lock(mutex_);
    const bool is_alone = calls_.size() == 1;
    context.caller = nullptr;
    context.caller_holds_until = is_alone ? changes_.load() : 0;
    for (const auto& call : calls_) {
      if (is_alone || (forward_thread != 0 && call->autograd_thread == forward_thread))
        context.caller = call;
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<BackwardCall>> calls_;
  std::atomic<uint64_t> changes_{1};
};

}  // namespace gputape::torch
