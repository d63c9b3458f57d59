#pragma once

#include "collectors/core/source_links.hpp"
#include "collectors/torch/backward_calls.hpp"
#include "collectors/torch/forward_origins.hpp"
#include "collectors/torch/op.hpp"

namespace gputape::torch {

// Gives work on autograd's threads the thread that called backward(), and the line and module of
// its forward operator. Each function is for the thread that runs the operator or call.
class BackwardAttribution {
 public:
  explicit BackwardAttribution(const SourceLinks& links) : links_(links) {}

  // A checkpoint calls backward() again, from within the first call, whose work it still is.
  void begin_call(uint32_t thread) {
    LaunchContext& context = LaunchContext::of_this_thread();
    if (context.open_backward_calls++ != 0 || context.is_autograd_worker) return;
    auto call = std::make_shared<BackwardCall>();
    call->thread = thread;
    call->autograd_thread = context.autograd_thread;
    call->origin = links_.stacks_here(links_.attributing.load() & kPythonStacks, false);
    for (const LaunchContext::Scope& scope : context.scopes()) {
      if (scope.kind == FrameKind::Range && scope.step_role != StepRole::Profiler)
        call->ranges.emplace_back(scope.name());
    }
    calls_.begin(std::move(call));
  }

  void end_call(uint32_t thread) {
    LaunchContext& context = LaunchContext::of_this_thread();
    if (context.open_backward_calls == 0) return;
    if (--context.open_backward_calls == 0) calls_.end(thread);
  }

  // 0 for none. DDP's and FSDP's last callbacks run on an autograd thread too, outside any backward
  // operator.
  uint32_t calling_thread_of(const Op& op, std::string_view name, LaunchContext& context) {
    context.autograd_thread = op.thread();
    if (!context.is_autograd_worker) [[likely]] {
      if (!name.starts_with(kWrapper) || context.open_backward_calls != 0 ||
          !context.is_in_outermost_operator())
        return 0;
      context.is_autograd_worker = true;
    }
    const bool is_node = op.is_backward_node();
    if (is_node || context.scopes().size() == 1)
      calls_.find_caller(context, is_node ? op.forward_thread() : 0);
    return context.caller ? context.caller->thread : 0;
  }

  // Also marks the scope of a backward node, which is null if the operator is asynchronous.
  Origin origin_of(const Op& op, LaunchContext& context, LaunchContext::Scope* scope) {
    const TraceSet wanted = links_.attributing.load() & kPythonStacks;
    const bool has_stacks = !wanted.empty();
    const Origin here =
        has_stacks ? links_.stacks_here(wanted, context.is_in_outermost_operator()) : Origin();
    const int64_t sequence = op.sequence_number();
    if (scope != nullptr && op.is_backward_node()) {
      // The wrapper goes on to reduce and accumulate the node's gradients.
      const auto scopes = context.scopes();
      const bool is_wrapped = scopes.size() > 1 && scope[-1].name().starts_with(kWrapper);
      for (LaunchContext::Scope& part : scopes.last(is_wrapped ? 2 : 1)) {
        part.is_backward = true;
        part.sequence = sequence + 1;
        part.autograd_thread = op.forward_thread();
        part.forward = has_stacks ? forward_origins_.find(op.forward_thread(), sequence) : Origin();
        part.module_at_start = here.module;
      }
    }
    if (!has_stacks) return {};
    const Origin origin = context.attribute(here);
    if (sequence >= 0 && !op.is_backward_node())
      forward_origins_.add(op.thread(), sequence, origin);
    return origin;
  }

 private:
  static constexpr std::string_view kWrapper = "autograd::engine::evaluate_function";

  const SourceLinks& links_;
  ForwardOrigins forward_origins_;
  BackwardCalls calls_;
};

}  // namespace gputape::torch
