#include "tools/model/step_patterns.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

namespace gputape {
namespace {

// A job whose kernels depend on its data has a new pattern in each observed step.
constexpr size_t kMostPlaces = size_t{1} << 17;

// Shapes may differ between steps with the same kernels.
std::shared_ptr<const Operator> without_inputs(const std::shared_ptr<const Operator>& op) {
  if (!op || op->inputs.empty()) return op;
  return Operator::named(op->name);
}

auto inferred_parts_of(const Launcher& launcher) {
  const auto name = [](const auto& op) { return op ? op->name : std::string_view(); };
  const Site* site = launcher.site.get();
  return std::tuple(name(launcher.op), name(launcher.outermost_op), launcher.is_backward,
                    site != nullptr ? site->module : std::string_view(),
                    site != nullptr ? site->line : std::string_view());
}

}  // namespace

// A collective's number and an operator's id belong to their own step.
void StepPatterns::Place::learn(const Launcher& observed) {
  if (is_disputed) return;
  if (launcher) {
    is_disputed = inferred_parts_of(*launcher) != inferred_parts_of(observed);
    if (is_disputed) launcher.reset();
    return;
  }
  auto inferred = std::make_shared<Launcher>();
  inferred->op = without_inputs(observed.op);
  inferred->outermost_op = observed.outermost_op;
  inferred->site = observed.site;
  inferred->is_backward = observed.is_backward;
  inferred->is_inferred = true;
  launcher = std::move(inferred);
}

// Threads are matched apart, since the order between them changes from step to step.
void StepPatterns::match(std::span<StepCall> calls) {
  std::map<uint32_t, std::vector<StepCall*>> of_thread;
  for (StepCall& call : calls) of_thread[call.thread].push_back(&call);
  for (const auto& [thread, series] : of_thread) match_thread(series);
}

void StepPatterns::match_thread(std::span<StepCall* const> calls) {
  uint64_t hash = calls.front()->thread;
  for (const StepCall* call : calls) hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + call->name;
  const auto is_observed = [](const StepCall* call) { return was_observed(call->launcher.get()); };
  if (!patterns_.contains(hash) && std::ranges::any_of(calls, is_observed)) {
    places_ += calls.size();
    if (places_ > kMostPlaces) {
      patterns_.clear();
      places_ = calls.size();
    }
    patterns_[hash].resize(calls.size());
  }
  const auto pattern = patterns_.find(hash);
  if (pattern == patterns_.end() || pattern->second.size() != calls.size()) {
    for (StepCall* call : calls) call->launcher.reset();
    return;
  }
  for (size_t at = 0; at < calls.size(); ++at) {
    Place& place = pattern->second[at];
    if (is_observed(calls[at])) place.learn(*calls[at]->launcher);
    calls[at]->launcher = place.launcher;
  }
}

}  // namespace gputape
