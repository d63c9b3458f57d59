#include "tools/analysis/host_activity.hpp"

#include <algorithm>
#include <optional>

#include "common/units.hpp"
#include "tools/analysis/cause_signs.hpp"
#include "tools/analysis/finding.hpp"
#include "tools/analysis/kernel_names.hpp"
#include "tools/analysis/range_names.hpp"
#include "tools/model/user_files.hpp"

namespace gputape {
namespace {

constexpr Nanoseconds kShortestActivity = 50 * kMicrosecond;
// A shorter range or operator is part of the cost of launching.
constexpr Nanoseconds kShortestOwnCode = kMillisecond;
constexpr Nanoseconds kShortestForSparse = 5 * kMillisecond;
constexpr size_t kMostScopes = 8192;
constexpr const char* kRecompiled = "recompiled";

Nanoseconds duration_of(Timed times) { return times.end - times.start; }

}  // namespace

HostActivity::Scope* HostActivity::add(Timed times, uint32_t thread, Weight weight, Cause cause,
                                       std::string_view name) {
  if (weight >= Weight::SampledActivity) on_activity(times, thread, cause);
  if (times.end <= needed_from_) return nullptr;
  if (scopes_.size() >= room_) make_room();
  // In a growing recording, a range comes only once it has ended.
  const auto place = std::ranges::upper_bound(scopes_, times.start, {},
                                              [](const Scope& scope) { return scope.times.start; });
  return &*scopes_.insert(place, Scope{times, thread, accounts_.index_of(cause, name), weight});
}

// In a very long wait the shortest go, and what is around them takes their time.
void HostActivity::make_room() {
  std::erase_if(scopes_, [&](const Scope& scope) { return scope.times.end <= needed_from_; });
  for (Nanoseconds least = kShortestActivity; scopes_.size() > kMostScopes / 2; least *= 2)
    std::erase_if(scopes_, [&](const Scope& scope) { return duration_of(scope.times) < least; });
  room_ = 2 * scopes_.size() + 8;
}

void HostActivity::add_range(const RangeEvent& range) {
  if (duration_of(range.times) < kShortestActivity) return;
  const std::string_view name = range.record.name.view;
  const bool is_function = range.record.category.view == "python_function";
  const uint32_t thread = range.record.thread;
  const std::optional<Cause> cause = is_function ? cause_in_frames(name) : cause_in_range(name);
  if (range.record.category.view == kCompileCategory) {
    const bool has_line = range.site != nullptr && !range.site->line.empty();
    add(range.times, thread, Weight::Activity, Cause::Compile, has_line ? range.site->line : "");
  } else if (cause == Cause::GarbageCollection) {
    // It holds the GIL, whichever thread it runs on.
    add(range.times, kAnyThread, Weight::Interruption, *cause,
        name.substr(name.find(": ") == std::string_view::npos ? name.size() : name.find(": ") + 2));
  } else if (cause) {
    add(range.times, thread, is_function ? Weight::SampledActivity : Weight::Activity, *cause,
        name);
  } else if (duration_of(range.times) >= kShortestOwnCode &&
             (is_function ? is_users_file(name.substr(0, name.rfind('('))) : range.is_annotation)) {
    add(range.times, thread, is_function ? Weight::Function : Weight::Range, Cause::HostCode,
        without_counters(name));
  }
}

// "Torch-Compiled Region: 0/1" is the second version of a function. It runs as soon as it is made.
void HostActivity::note_compiled_region(const OperatorEvent& op) {
  if (op.op.name.ends_with("/0") || op.op.name.find('/') == std::string::npos) return;
  for (Scope& scope : scopes_) {
    const Account account = accounts_[scope.account];
    if (account.cause == Cause::Compile && scope.times.end <= op.range.times.end &&
        !account.name.starts_with(kRecompiled))
      scope.account = accounts_.index_of(
          Cause::Compile, kRecompiled + (account.name.empty() ? "" : ", " + account.name));
  }
}

void HostActivity::add_operator(const OperatorEvent& op) {
  if (op.op.is_compiled_region) note_compiled_region(op);
  const Timed times = op.range.times;
  if (duration_of(times) < kShortestActivity) return;
  const uint32_t thread = op.range.record.thread;
  if (const std::optional<Cause> cause = cause_in_range(op.op.name)) {
    add(times, thread, Weight::Activity, *cause, op.op.name);
  } else if (op.is_outermost && duration_of(times) >= kShortestOwnCode) {
    add(times, thread, Weight::Operator, Cause::HostCode, launcher_text(&op.op, op.site, {}));
  }
}

void HostActivity::add_call(const CallEvent& call) {
  if (duration_of(call.times) < kShortestActivity) return;
  if (call.call.traits.role == CallRole::ManagesMemory) {
    add(call.times, call.call.thread, Weight::Activity, Cause::Allocator, call.name);
  } else if (duration_of(call.times) >= kShortestOwnCode) {
    const bool loads =
        call.name.starts_with("cuModuleLoad") || call.name.starts_with("cuLibraryLoad");
    add(call.times, call.call.thread, loads ? Weight::Activity : Weight::Operator,
        loads ? Cause::ModuleLoading : Cause::CudaCall, call.name);
  }
}

// CUPTI's record does not say which thread it is of, and loading takes a lock that all launches
// need.
void HostActivity::add_module_loading(Timed times) {
  add(times, kAnyThread, Weight::Activity, Cause::ModuleLoading, {});
}

void HostActivity::add_sample(const StackSampleEvent& sample) {
  const StackSample& record = sample.record;
  const auto place_of = [](const Site& site) {
    return site.line.empty() ? "" : site.function + " at " + site.line;
  };
  const auto add_as = [&](Weight weight, Cause cause, std::string_view name) {
    Scope* scope = add(sample.times, record.thread, weight, cause, name);
    if (scope == nullptr) return;
    // A thread that loses its processor does so for a time slice.
    scope->least_wait = record.is_sparse                        ? kShortestForSparse
                        : record.state == ThreadState::Runnable ? kMillisecond
                                                                : 0;
    if (record.state == ThreadState::Runnable)
      scope->left = static_cast<Nanoseconds>(std::min<uint64_t>(record.waited, INT64_MAX));
  };
  const Site& site = sample.site;
  if (record.state == ThreadState::Runnable) {
    add_as(Weight::ThreadState, Cause::CpuStarved, {});
  } else if (record.state == ThreadState::WaitingForGil) {
    const std::string holder =
        sample.gil_holders_site != nullptr ? place_of(*sample.gil_holders_site) : "";
    add_as(Weight::ThreadState, Cause::Gil,
           holder.empty() ? "" : "held by " + holder.substr(0, holder.rfind(':')));
  } else if (const auto cause = site.memo.get<std::optional<Cause>>(
                 [&] { return cause_in_frames(site.python_stack); })) {
    add_as(Weight::SampledActivity, *cause, site.line);
  } else if (record.state == ThreadState::InIo) {
    add_as(Weight::ThreadState, Cause::Io, place_of(site));
  } else if (!site.line.empty()) {
    add_as(Weight::Function, Cause::HostCode, place_of(site));
  }
}

void HostActivity::explain(Timed wait, uint32_t thread, uint32_t owner,
                           const std::function<void(uint32_t, Nanoseconds)>& use) {
  std::erase_if(scopes_, [&](const Scope& scope) { return scope.times.end <= wait.start; });
  open_.clear();
  auto next = scopes_.begin();
  for (Nanoseconds now = wait.start; now < wait.end;) {
    for (; next != scopes_.end() && next->times.start <= now; ++next) {
      if (wait.end - wait.start < next->least_wait) continue;
      if (next->thread == kAnyThread || next->thread == thread || next->thread == owner)
        open_.push_back(&*next);
    }
    std::erase_if(open_,
                  [&](const Scope* scope) { return scope->times.end <= now || scope->left == 0; });
    Nanoseconds until = next != scopes_.end() ? std::min(wait.end, next->times.start) : wait.end;
    Scope* best = nullptr;
    for (Scope* scope : open_) {
      until = std::min(until, scope->times.end);
      // Of two waits for a processor, the earlier is used up first, as it ends first.
      if (best == nullptr || scope->weight > best->weight ||
          (scope->weight == best->weight && scope->weight < Weight::SampledActivity &&
           accounts_[best->account].cause != Cause::CpuStarved))
        best = scope;
    }
    if (best != nullptr) {
      until = now + std::min(until - now, best->left);
      best->left -= until - now;
    }
    use(best != nullptr ? best->account : 0, until - now);
    now = until;
  }
}

}  // namespace gputape
