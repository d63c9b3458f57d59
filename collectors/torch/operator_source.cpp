#include "collectors/torch/operator_source.hpp"

#include <optional>
#include <utility>

namespace gputape::torch {
namespace {

constexpr TraceSet kFromOperators = {Traced::Steps, Traced::Ops, Traced::Python, Traced::Modules};
constexpr UnobservedHooks kHooks = {
    .begin_range = [](const char* name) -> void* { return begin_unreported_op(name).release(); },
    .end_range = [](void* range) { delete static_cast<Context*>(range); },
    .begin_backward = backward_began,
    .end_backward = backward_ended};

// A forked child inherits these, with PyTorch's list of observers. The observer is leaked at exit.
Observer* observer = nullptr;
std::optional<Detail> requested_detail;

}  // namespace

Detail OperatorSource::detail_for(Demand demand) const {
  const SourceLinks& links = context_.links;
  // A paused or light job needs only what marks its steps.
  if (links.attributing.load().empty() || demand.skips_operators)
    return links.steps->needs_operators() ? Detail::Operators : Detail::Annotations;
  return demand.in_windows.has(Traced::Shapes) ? Detail::Inputs : Detail::Operators;
}

void OperatorSource::switch_to(Demand demand) {
  SourceLinks& links = context_.links;
  if (has_failed_) return;
  if (!(demand.in_windows | context_.settings.trace).has_any(kFromOperators)) {
    delete std::exchange(observer, nullptr);
    links.unobserved_hooks = nullptr;
    return;
  }
  if (observer == nullptr) {
    auto [attached, problem] = Observer::attach(listener_for(find_));
    has_failed_ = !problem.empty();
    if (has_failed_) context_.host.warn(problem, true, Topic::Operators);
    observer = attached.release();
    requested_detail.reset();
  }
  if (observer == nullptr) return;
  const Detail detail = detail_for(demand);
  if (std::exchange(requested_detail, detail) != detail) {
    if (const std::string& problem = observer->set_detail(detail); !problem.empty())
      context_.host.warn(problem, false, Topic::Operators);
  }
  if (part() == nullptr) set_part(*new OpCollector(context_.host, links, context_.chunks));
  links.observes_torch = true;
  links.unobserved_hooks = detail != Detail::Annotations ? &kHooks : nullptr;
}

}  // namespace gputape::torch
