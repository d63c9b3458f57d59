#include "tools/analysis/stalls.hpp"

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "tools/analysis/work_class.hpp"
#include "tools/symbols/demangler.hpp"

namespace gputape {
namespace {

bool has_group(const Collective* collective) {
  return collective != nullptr && !collective->is_anonymous;
}

}  // namespace

const std::string& StuckWork::collective_name() const {
  // A replay's collective is only an example of its group.
  return collective && !is_replayed ? collective->name : name;
}

std::string StuckWork::group_name() const {
  return has_group(collective.get()) ? collective->group_name() : kUnnamedGroup;
}

std::string StuckWork::collective_text() const {
  std::string text = collective_name();
  if (series) text += fmt::format(" #{}", number);
  if (series || has_group(collective.get())) {
    const bool is_communicator = has_group(collective.get()) && collective->group.empty();
    text += fmt::format(" of {} {}", is_communicator ? "communicator" : "group", group_name());
  }
  return text;
}

ProcessStall::ProcessStall(const ProcessRecording& process)
    : process(process), world_size(process.info.world_size) {
  if (!process.facts_block) return;
  Demangler demangle;
  process.facts_block->for_each<Stall>([&](const Stall& latest) { stall = latest; });
  process.facts_block->for_each<BlockedCall>(
      [&](const BlockedCall& call) { blocked.push_back(call); });
  process.facts_block->for_each<PendingWork>([&](const PendingWork& pending) {
    by_correlation_.emplace(pending.correlation, work.size());
    StuckWork& stuck = work.emplace_back();
    stuck.record = pending;
    const std::string name = demangle(pending.name.view);
    const KernelTraits traits = KernelTraits::of(name);
    stuck.name = readable_name(name);
    stuck.is_communication = traits.kind == WorkClass::Communication;
    stuck.is_point_to_point = is_point_to_point(traits.operation);
  });
}

// The same ID comes again each time that IDs wrap, which takes hours.
std::vector<size_t> ProcessStall::stuck_with(uint32_t correlation, Nanoseconds time) const {
  constexpr Nanoseconds kLessThanALap = 600 * kSecond;
  std::vector<size_t> places;
  for (auto [entry, end] = by_correlation_.equal_range(correlation); entry != end; ++entry) {
    const Nanoseconds launched = work[entry->second].record.launched;
    const bool is_near = launched == 0
                             ? !stall || time > stall->since - kLessThanALap
                             : time > launched - kLessThanALap && time - kLessThanALap < launched;
    if (is_near) places.push_back(entry->second);
  }
  return places;
}

void ProcessStall::note_membership(const Collective& collective) {
  if (!collective.group.empty()) groups.insert(collective.group);
  if (collective.is_world && collective.size) world_size = *collective.size;
  if (!collective.communicator.empty())
    communicators.try_emplace(collective.communicator,
                              Communicator{collective.communicator, {}, collective.size});
}

// Gives the series that names the collective best.
std::optional<Series> ProcessStall::enter(const Launcher& launcher) {
  const Collective& collective = *launcher.collective;
  note_membership(collective);
  if (collective.is_point_to_point) return {};
  ++launches_;
  if (collective.is_anonymous) {
    last_anonymous_launch_ = launches_;
    return {};
  }
  std::optional<Series> best;
  const auto reach = [&](Series series, uint64_t number) {
    entered[series] = {number, launches_};
    best = std::move(series);
  };
  if (collective.sequence) {
    reach({collective.group, Numbering::Sequence}, *collective.sequence);
  } else if (process.info.is_light) {
    last_unobserved_launch_ = launches_;
  }
  if (collective.call) {
    const Series by_calls{collective.communicator, Numbering::NcclCall};
    entered[by_calls] = {*collective.call, launches_};
    // Where processes have no ranks, only the hash shows that they are in one job.
    if (!best || process.info.rank == kNoRank) best = by_calls;
  }
  if (best) return best;
  // Without NCCL's payload, only the operator tells that two launches are of one collective.
  const bool is_next =
      std::exchange(last_operator_, launcher.external_id) != launcher.external_id ||
      launcher.external_id == 0;
  const Series by_order{collective.group_name()};
  reach(by_order, entered[by_order].number + (is_next ? 1 : 0));
  return best;
}

ProcessStall::GraphEvidence& ProcessStall::evidence_for(const Collective& collective) {
  const bool is_named = !collective.is_point_to_point && !collective.is_anonymous;
  GraphEvidence& evidence = in_graphs_[is_named ? collective.group_name() : ""];
  if (is_named && !evidence.example) evidence.example = std::make_shared<Collective>(collective);
  return evidence;
}

void ProcessStall::on_call(const CallEvent& call) {
  last_call = call.name;
  if (call.call.step != kNoStep) last_step = call.call.step;
  const CallTraits traits = call.call.traits;
  const Launcher* launcher = call.call.launcher.get();
  const bool is_collective = launcher != nullptr && launcher->collective && traits.launches();
  const std::optional<Series> series = is_collective ? enter(*launcher) : std::nullopt;
  const std::vector<size_t> places = stuck_with(call.record.correlation, call.record.start);
  if (is_collective && places.empty() && traits.kind == CallKind::KernelLaunch)
    ++evidence_for(*launcher->collective).launches_without_kernel;
  for (const size_t place : places) {
    StuckWork& stuck = work[place];
    stuck.step = call.call.step;
    stuck.is_replayed = traits.kind == CallKind::GraphLaunch;
    if (launcher != nullptr) stuck.op = launcher->outermost_op, stuck.site = launcher->site;
    if (!is_collective) continue;
    stuck.is_communication = true;
    stuck.collective = launcher->collective;
    stuck.is_point_to_point = stuck.collective->is_point_to_point;
    stuck.series = series;
    if (series) stuck.number = entered[*series].number;
  }
}

void ProcessStall::on_work(const WorkEvent& finished) {
  if (class_of(finished) != WorkClass::Communication) return;
  devices_.insert(finished.record.device);
  const Collective* collective = finished.collective;
  const bool is_replayed = finished.record.graph != 0;
  if (collective != nullptr) {
    GraphEvidence& evidence = evidence_for(*collective);
    if (is_replayed) {
      evidence.is_replayed = true;
      note_membership(*collective);
    } else if (stuck_with(finished.record.correlation, finished.record.start).empty()) {
      --evidence.launches_without_kernel;
    }
  }
  if (collective != nullptr ? collective->is_point_to_point
                            : is_point_to_point(traits_of(finished).operation))
    return;
  if (!has_group(collective)) {
    ++entered[{kUnnamedGroup}].number;
  } else if (is_replayed) {
    ++entered[{collective->group_name(), Numbering::ReplayOrder}].number;
  }
}

// Unfinished work does not tell its graph node, so its group is known only if there is no other.
// A launch that no kernel follows went into a capture.
std::shared_ptr<const Collective> ProcessStall::only_group_in_graphs() const {
  std::shared_ptr<const Collective> only;
  size_t count = 0;
  for (const auto& [group, evidence] : in_graphs_) {
    if (!evidence.is_replayed && evidence.launches_without_kernel <= 0) continue;
    only = evidence.example;
    ++count;
  }
  return count == 1 ? only : nullptr;
}

void ProcessStall::count_by_order(StuckWork& stuck, Series series) {
  stuck.number = ++entered[series].number;
  stuck.series = std::move(series);
}

void ProcessStall::finish() {
  const bool is_exact = stall && stall->is_exact;
  const std::shared_ptr<const Collective> replayed = only_group_in_graphs();
  for (StuckWork& stuck : work) {
    if (stuck.is_replayed && !is_exact) has_uncounted_replay_ = true;
    if (!stuck.is_communication) continue;
    if (const auto device = process.device_of_context.find(stuck.record.context);
        device != process.device_of_context.end())
      devices_.insert(device->second);
    if (stuck.series || !is_exact) continue;
    if (stuck.is_replayed && replayed) {
      // PyTorch's all-to-all runs as a kernel of sends and receives.
      stuck.is_point_to_point = false;
      stuck.collective = replayed;
      count_by_order(stuck, {replayed->group_name(), Numbering::ReplayOrder});
    } else if (stuck.is_replayed && !(groups.empty() && communicators.empty())) {
      has_uncounted_replay_ = true;
    } else if (!stuck.is_point_to_point && communicators.empty()) {
      count_by_order(stuck, {kUnnamedGroup});
    }
  }
}

bool ProcessStall::may_have_gone_further(const Series& series) const {
  if (series.numbering == Numbering::ReplayOrder || series.group == kUnnamedGroup)
    return has_uncounted_replay_;
  const auto progress = entered.find(series);
  const uint64_t last_counted = progress == entered.end() ? 0 : progress->second.launch;
  // Only an observed operator has PyTorch's number.
  if (series.numbering == Numbering::Sequence) return last_unobserved_launch_ > last_counted;
  // A group of calls on several communicators does not tell which its kernels are of.
  return series.numbering == Numbering::NcclCall && last_anonymous_launch_ > last_counted;
}

Stalls::Stalls(const Recording& recording, const Filter& filter, const OnProgress& on_progress) {
  const auto sink_for = [&](const ProcessRecording& process) -> EventSink& {
    return processes.emplace_back(process);
  };
  stats_of_processes = join(recording, filter, sink_for, on_progress);
  for (ProcessStall& process : processes) process.finish();
}

}  // namespace gputape
