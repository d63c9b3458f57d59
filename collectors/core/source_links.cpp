#include "collectors/core/source_links.hpp"

#include "collectors/core/job_thread.hpp"

namespace gputape {

Origin SourceLinks::stacks_here(TraceSet wanted, bool may_take_gil) const noexcept {
  Origin origin;
  if (wanted.has_any(kPythonStacks)) {
    try {
      const BackwardCall* caller = LaunchContext::of_this_thread().waiting_caller();
      origin = python->read(wanted, caller != nullptr ? caller->origin : Origin(), may_take_gil);
    } catch (const std::bad_alloc&) {
      return origin;
    }
  }
  if (wanted.has(Traced::Native)) origin.native = native->read();
  return origin;
}

Origin SourceLinks::origin_of_launch() const noexcept {
  Origin origin;
  guarded(
      [&] { origin = LaunchContext::of_this_thread().attribute(stacks_here(attributing, false)); });
  return origin;
}

Origin SourceLinks::origin_of_graph_node() noexcept {
  Origin origin = origin_of_launch();
  guarded([&] {
    LaunchContext& context = LaunchContext::of_this_thread();
    const BackwardCall* caller = context.waiting_caller();
    for (const std::string& range :
         caller != nullptr ? std::span(caller->ranges) : std::span<const std::string>()) {
      origin.scope = frames_.add(origin.scope, FrameKind::Range, range);
      if (origin.scope == 0) return;
    }
    for (const LaunchContext::Scope& scope : context.scopes()) {
      if (scope.step_role == StepRole::Profiler) continue;
      // A collective keeps its arguments in the place of a file.
      const bool has_json = scope.args.starts_with(R"({"Collective name")");
      origin.scope = frames_.add(origin.scope, scope.kind, scope.name(),
                                 has_json ? scope.args : std::string_view());
      if (origin.scope == 0) break;
    }
  });
  return origin;
}

}  // namespace gputape
