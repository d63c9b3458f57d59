#include "tools/model/operators.hpp"
#include <algorithm>
#include <memory>

#include "tools/model/frame_text.hpp"
#include "tools/model/user_files.hpp"

namespace gputape {
namespace {

constexpr size_t kMaxDepth = 1024;
constexpr size_t kLongestModulePath = 4096;

}  // namespace

void ThreadOperators::close_before(Timed times) {
  while (!open_.empty() && open_.back().end <= times.start && open_.back().end < times.end)
    open_.pop_back();
}

ThreadOperators::Scope& ThreadOperators::push(Timed times) {
  close_before(times);
  if (open_.size() == kMaxDepth) open_.clear();
  Scope& scope = open_.emplace_back(open_.empty() ? Scope() : open_.back());
  scope.end = times.end;
  scope.launcher.reset();
  return scope;
}

ThreadOperators::Opened ThreadOperators::open(Begun begun) {
  Scope& scope = push(begun.times);
  const bool shares_site = scope.op && scope.site == begun.site;
  if (!scope.op) scope.outermost_op = open_.size() - 1;
  scope.external_id = begun.external_id;
  scope.op = begun.op;
  if (begun.site) scope.site = begun.site;
  if (begun.collective) scope.collective = std::move(begun.collective);
  scope.is_backward = scope.is_backward || begun.is_backward;
  const bool is_within_product = scope.product != nullptr;
  if (!is_within_product && begun.op->is_product) scope.product = begun.op;
  return {&scope.site, shares_site, scope.outermost_op + 1 == open_.size(), is_within_product};
}

void ThreadOperators::open_nccl_call(std::shared_ptr<const Collective> collective, Timed times) {
  Scope& scope = push(times);
  scope.collective = Collective::merged(scope.collective, std::move(collective));
}

// "nn.Module: Linear_3", or "model.py(88): forward".
void ThreadOperators::open_function(std::string_view name, Timed times) {
  constexpr std::string_view kModule = "nn.Module: ";
  Scope& scope = push(times);
  if (scope.is_backward && scope.site) return;
  std::string module = scope.site ? scope.site->module : "";
  std::string line = scope.site ? scope.site->line : "";
  if (name.starts_with(kModule) && module.size() < kLongestModulePath) {
    module.append(module.empty() ? "" : ".").append(name.substr(kModule.size()));
  } else if (const auto frame = FrameText::parse(name); frame && is_users_file(frame->file)) {
    line = frame->place();
  } else {
    return;
  }
  scope.site = std::make_shared<Site>(Site{std::move(module), std::move(line)});
}

std::shared_ptr<const Launcher> ThreadOperators::find_launcher(
    Timed call, const std::shared_ptr<const Site>& site) {
  close_before(call);
  if (open_.empty() && !site) return nullptr;
  Scope outside;
  Scope& scope = open_.empty() ? outside : open_.back();
  const std::shared_ptr<const Site>& wanted = site ? site : scope.site;
  if (!scope.launcher || scope.launcher->site != wanted) {
    auto launcher = std::make_shared<Launcher>();
    launcher->external_id = scope.external_id;
    launcher->op = scope.op;
    if (scope.op) launcher->outermost_op = open_[scope.outermost_op].op;
    launcher->site = wanted;
    launcher->collective = scope.collective;
    launcher->is_backward = scope.is_backward;
    launcher->product = scope.product;
    scope.launcher = std::move(launcher);
  }
  return scope.launcher;
}

}  // namespace gputape
