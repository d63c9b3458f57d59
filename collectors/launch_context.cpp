#include "collectors/launch_context.hpp"

#include <algorithm>

#include "collectors/per_thread.hpp"

namespace gputape {

LaunchContext& LaunchContext::of_this_thread() { return PerThread<LaunchContext>::get(); }

LaunchContext::Scope& LaunchContext::open(uint64_t key, FrameKind kind, std::string_view name) {
  constexpr size_t kLongestName = 512;
  // Ranges that were leaked, or ended by another thread, go first.
  if (depth_ == scopes_.size()) close(scopes_.front().key);
  Scope& scope = scopes_[depth_];
  scope.name = name.substr(0, kLongestName);
  scope.args.clear();
  scope.key = key;
  scope.kind = kind;
  scope.step_role = StepRole::None;
  scope.is_backward = false;
  ++depth_;
  return scope;
}

const LaunchContext::Scope* LaunchContext::close(uint64_t key) {
  for (size_t at = depth_; at-- > 0;) {
    if (scopes_[at].key != key) continue;
    if (at + 1 != depth_) std::rotate(&scopes_[at], &scopes_[at + 1], scopes_.data() + depth_);
    return &scopes_[--depth_];
  }
  return nullptr;
}

Origin LaunchContext::attribute(Origin here) const {
  for (size_t at = depth_; at-- > 0;) {
    const Scope& scope = scopes_[at];
    if (!scope.is_backward) continue;
    // A checkpoint runs its modules again, and then they say best where the work is from.
    if (scope.forward == Origin() || here.module != scope.module_at_start) break;
    return {scope.forward.python, scope.forward.module, here.native};
  }
  return here;
}

}  // namespace gputape
