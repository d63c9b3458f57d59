#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectors/core/launching_threads.hpp"
#include "collectors/core/per_thread.hpp"
#include "collectors/core/short_copy.hpp"
#include "writers/records/records.hpp"

namespace gputape {

// What a range means for the counting of steps. Each has its own way of marking them.
enum class StepRole : uint8_t { None, Chosen, Profiler, Optimizer, CompiledOptimizer };

// The step markers that a thread passed while it captured a CUDA graph. Nothing ran then, so they
// count at each replay instead.
struct CapturedMarkers {
  [[nodiscard]] bool empty() const {
    return optimizers.empty() && !explicit_label && !has_chosen_range && !has_chosen_mark;
  }

  std::atomic<bool> is_capturing{true};
  std::vector<uint64_t> optimizers;
  std::optional<std::string> explicit_label;
  bool has_chosen_range = false;
  bool has_chosen_mark = false;
};

// A call of backward(), as the thread that made it was then.
struct BackwardCall {
  uint32_t thread = 0;
  uint64_t autograd_thread = 0;  // PyTorch's number for that thread, or 0.
  Origin origin;
  std::vector<std::string> ranges;  // Outermost first.
  std::atomic<bool> has_returned{false};
};

// The ranges and operators that are open on one thread, and so around whatever it launches.
class LaunchContext {
 public:
  struct Scope {
    [[nodiscard]] std::string_view name() const { return {name_bytes.data(), name_size}; }

    uint64_t key = 0;
    FrameKind kind = FrameKind::Range;
    StepRole step_role = StepRole::None;
    // Never shrinks, which makes a new name a bare copy.
    std::string name_bytes;
    size_t name_size = 0;
    std::string args;  // For the collector that opened it.

    // Of a backward operator: its forward operator, and the module in which backward() was called.
    bool is_backward = false;
    uint64_t sequence = 0;
    uint64_t autograd_thread = 0;
    Origin forward;
    FrameId module_at_start = 0;
  };

  // Throws std::bad_alloc.
  static LaunchContext& of_this_thread() { return PerThread<LaunchContext>::get(); }

  // The reference lasts until the next open() or close().
  Scope& open(uint64_t key, FrameKind kind, std::string_view name) {
    constexpr size_t kLongestName = 512;
    // Ranges that were leaked, or ended by another thread, go first.
    if (depth_ == scopes_.size()) close_out_of_order(scopes_.front().key);
    Scope& scope = scopes_[depth_];
    name = name.substr(0, kLongestName);
    if (scope.name_bytes.size() < name.size()) scope.name_bytes.resize(name.size());
    copy_short(name, scope.name_bytes.data());
    scope.name_size = name.size();
    scope.args.clear();
    scope.key = key;
    scope.kind = kind;
    scope.step_role = StepRole::None;
    scope.is_backward = false;
    ++depth_;
    return scope;
  }
  // Null if it is not open here. Valid until the next open().
  const Scope* close(uint64_t key) {
    return depth_ != 0 && scopes_[depth_ - 1].key == key ? &scopes_[--depth_]
                                                         : close_out_of_order(key);
  }
  [[nodiscard]] std::span<Scope> scopes() { return {scopes_.data(), depth_}; }

  [[nodiscard]] bool is_in_outermost_operator() const {
    if (depth_ == 0 || scopes_[depth_ - 1].kind != FrameKind::Operator) return false;
    size_t at = depth_ - 1;
    while (at != 0 && scopes_[at - 1].kind != FrameKind::Operator) --at;
    return at == 0;
  }

  // While operators are not observed, nothing replaces a caller that has returned.
  [[nodiscard]] const BackwardCall* waiting_caller() const {
    return caller && !caller->has_returned ? caller.get() : nullptr;
  }

  // Within a backward operator, gives the line and module of its forward operator.
  [[nodiscard]] Origin attribute(Origin here) const;

  LaunchingThreads::Slot* sampled = nullptr;
  uint32_t unsampled_launches = 0;
  std::shared_ptr<CapturedMarkers> capture;  // Of the latest capture that the thread began.
  uint64_t compiled_optimizer = 0;           // Of the scope with that role.

  uint64_t autograd_thread = 0;  // PyTorch's number for the thread, once it has run an operator.
  uint32_t open_backward_calls = 0;
  // One of autograd's own threads works for the thread that called backward(), if that is known.
  bool is_autograd_worker = false;
  std::shared_ptr<const BackwardCall> caller;
  uint64_t caller_holds_until = 0;  // For BackwardCalls.

 private:
  const Scope* close_out_of_order(uint64_t key);

  std::array<Scope, 64> scopes_;
  size_t depth_ = 0;
};

}  // namespace gputape
