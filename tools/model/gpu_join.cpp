#include "tools/model/gpu_join.hpp"

#include <memory>
#include <optional>
#include <utility>

#include "tools/model/origins.hpp"
#include "tools/model/work_names.hpp"

namespace gputape {

GpuJoin::GpuJoin(JoinContext& context, bool starts_at_beginning)
    : context_(context),
      starts_at_beginning_(starts_at_beginning),
      has_calls_(context.process.traced("api")),
      leaves_out_queries_(has_calls_ && !context.process.traced("api-all")) {}

void GpuJoin::add(const Kernel& kernel, LoadedBlock& block, const Item& item, RecentCall* call) {
  add_work(kernel, block, item, call);
  // No more work will come for it, and with unique names the ranges of old launches add up.
  if (call != nullptr && call->traits.kind == CallKind::KernelLaunch) {
    call->annotations.reset();
    call->launcher.reset();
  }
}

void GpuJoin::add(const WholeGraph& graph, LoadedBlock& block, const Item& item, RecentCall* call) {
  add_work(graph, block, item, call);
}

void GpuJoin::add(const Copy& copy, LoadedBlock& block, const Item& item, RecentCall* call) {
  add_work(copy, block, item, call);
}

void GpuJoin::add(const Memset& memset, LoadedBlock& block, const Item& item, RecentCall* call) {
  add_work(memset, block, item, call);
}

// Work belongs where it was launched, whenever it ran.
int32_t GpuJoin::stretch_of(const Item& item, const RecentCall* call) const {
  return call != nullptr ? call->stretch : context_.selection.stretch_at(item.start);
}

int64_t GpuJoin::step_of(const Item& item, const RecentCall* call) const {
  if (call != nullptr) return call->step;
  return has_calls_ ? kNoStep : context_.steps.at(item.start);
}

int64_t GpuJoin::shown_id(uint32_t correlation) const {
  const CorrelationIds& ids = context_.calls.ids();
  return ids.shown(ids.unwrapped(correlation));
}

AnnotationChain GpuJoin::with_node_ranges(const GpuWork& work, const RecentCall* call,
                                          const Launcher& launcher) {
  constexpr size_t kMostStreams = 4096;
  if (node_ranges_.size() > kMostStreams) node_ranges_.clear();
  auto& [graph_launch, links] = node_ranges_[{work.device, work.stream}];
  if (std::exchange(graph_launch, work.correlation) != work.correlation) links.clear();
  AnnotationChain chain = call != nullptr ? call->annotations : nullptr;
  for (size_t depth = 0; depth < launcher.node_ranges.size(); ++depth) {
    if (depth == links.size() || links[depth]->name != launcher.node_ranges[depth]) {
      links.resize(depth);
      links.push_back(
          std::make_shared<Annotation>(Annotation{chain, launcher.node_ranges[depth], {}}));
    }
    chain = links[depth];
  }
  return chain;
}

// Gives Launch::can_be_linked.
bool GpuJoin::count_link(const Item& item, const RecentCall* call) {
  if (call == nullptr || context_.selection.hides_calls()) return false;
  const bool is_impossible = call->start > item.start && call->start >= item.end;
  if (!call->is_chosen) {
    ++context_.stats.arrows_cut;
  } else if (is_impossible) {
    ++context_.stats.arrows_impossible;
  }
  return call->is_chosen && !is_impossible;
}

// GPU times are interpolated onto the host's clock, so work can seem to start before its launch.
// It is never moved.
void GpuJoin::count_lead(const Item& item, const RecentCall* call) {
  ReadStats& stats = context_.stats;
  if (call == nullptr) {
    stats.without_launch += has_calls_ ? 1 : 0;
  } else if (item.start < call->start) {
    ++stats.before_launch;
    stats.largest_lead = std::max(stats.largest_lead, call->start - item.start);
  }
}

template <class Record>
void GpuJoin::add_work(const Record& work, LoadedBlock& block, const Item& item, RecentCall* call) {
  if (call != nullptr) {
    context_.graph_launches.note_work(*call);
    if (call->capture != 0) captured_.note_work(*call, work.stream);
    call->has_work = true;
  }
  const int32_t stretch = stretch_of(item, call);
  if (stretch == Selection::kOutside) return context_.sink.on_other_work({item.start, item.end});
  if (!context_.is_due(block, item)) return;

  BlockCache::Entry& entry = BlockCache::entry_of<Record>(block, item);
  if (!std::exchange(entry.is_filled, true)) {
    entry.name = name_of(work, demangler_);
    entry.launcher = own_launcher_of(work, block, context_.symbolizer);
  }
  const Launcher* const own = entry.launcher.get();
  const Launcher* const of_call = call != nullptr ? call->launcher.get() : nullptr;
  const Launcher* launcher =
      own != nullptr && (own->is_whole || of_call == nullptr) ? own : of_call;
  // Inductor wraps each of its kernels in an operator of the same name, but only for
  // torch.profiler.
  std::optional<Launcher> generated;
  if (std::same_as<Record, Kernel> && launcher != nullptr && launcher->op &&
      launcher->op->is_compiled_region && !launcher->is_stored) {
    if (!entry.op) entry.op = Operator::named(entry.name);
    generated.emplace(*launcher).op = entry.op;
    launcher = &*generated;
  }
  // An import has a collective's arguments on the kernel already.
  const Collective* collective = own != nullptr ? own->collective.get() : nullptr;
  if (collective == nullptr && launcher != nullptr) collective = launcher->collective.get();
  AnnotationChain with_nodes;
  const AnnotationChain* ranges = call != nullptr ? &call->annotations : &with_nodes;
  if (launcher != nullptr && !launcher->node_ranges.empty())
    ranges = &(with_nodes = with_node_ranges(work, call, *launcher));

  WorkEvent event{
      work,
      entry.name,
      {item.start, item.end},
      {call, shown_id(work.correlation)},
      step_of(item, call),
      stretch,
      work.external_id != 0 || of_call == nullptr ? work.external_id : of_call->external_id,
      launcher,
      collective,
      *ranges,
      entry.memo};
  if constexpr (std::derived_from<Record, Kernel>) event.kernel = &work;
  event.is_whole_graph = std::same_as<Record, WholeGraph>;
  if constexpr (std::same_as<Record, Copy>) event.copy = &work;
  if constexpr (std::same_as<Record, Memset>) event.memset = &work;
  if (!context_.is_in_time_range(item)) return context_.sink.on_work_out_of_range(event);
  count_lead(item, call);
  event.launch.can_be_linked = count_link(item, call);
  context_.sink.on_work(event);
}

void GpuJoin::add(const Sync& sync, LoadedBlock& block, const Item& item, RecentCall* call) {
  if (call != nullptr) call->has_work = true;
  // CUPTI reports a query that finds its work done as a wait. Only its missing call tells it apart.
  const bool may_be_query = sync.kind == SyncKind::Event || sync.kind == SyncKind::Stream;
  if (call == nullptr && may_be_query && leaves_out_queries_) return;

  const std::map<uint32_t, uint32_t>& devices = context_.process.device_of_context;
  const auto device = devices.find(sync.context);
  WaitEvent wait{sync,
                 device != devices.end() ? device->second : 0,
                 {item.start, item.end},
                 {call, shown_id(sync.correlation)},
                 step_of(item, call),
                 {},
                 BlockCache::entry_of<Sync>(block, item).memo};
  RecentCalls& calls = context_.calls;
  std::optional<CapturedStreams::Use> recording;
  if (const auto recorded =
          wait.is_for_event()
              ? events_.latest_before(sync.event, calls.ids().unwrapped(sync.correlation))
              : std::nullopt) {
    recording = {calls.find_unwrapped(recorded->correlation, item.start), recorded->stream};
    wait.awaited = {recorded->stream, calls.ids().shown(recorded->correlation), recording->call};
  }
  if (sync.kind == SyncKind::StreamWaitEvent && captured_.note_wait({call, sync.stream}, recording))
    return;
  // A replay of the graph records that event, and leaves no record of doing so.
  if (recording && captured_.is_captured(*recording)) wait.awaited.reset();
  if (!context_.is_in_time_range(item) || stretch_of(item, call) == Selection::kOutside ||
      !context_.is_due(block, item))
    return;
  wait.launch.can_be_linked = count_link(item, call);
  context_.sink.on_wait(wait);
}

void GpuJoin::add(const Allocation& allocation, const LoadedBlock& block, const Item& item) {
  const ReadStats& stats = context_.stats;
  // The recorder summed in the order of delivery, which for several threads is not quite that of
  // time.
  const bool has_all = starts_at_beginning_ && !stats.losses.contains(LossReason::MemoryLimit) &&
                       stats.holes.empty();
  uint64_t& in_use = memory_in_use_[allocation.device];
  in_use = has_all ? in_use + allocation.bytes : allocation.in_use;
  if (context_.selection.stretch_at(item.start) == Selection::kOutside ||
      !context_.is_due(block, item))
    return;
  context_.sink.on_counter({"Device memory in use", "bytes", allocation.device, item.start,
                            static_cast<double>(static_cast<int64_t>(in_use))});
}

}  // namespace gputape
