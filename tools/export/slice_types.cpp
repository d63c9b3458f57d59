#include "tools/export/slice_types.hpp"
#include <vector>

#include "tools/export/occupancy.hpp"
#include "tools/recording/stored_args.hpp"
#include "writers/records/vocabulary.hpp"

namespace gputape {
namespace {

Members place_args(const GpuWork& work) {
  // Only CUDA has contexts, and counts them from 1.
  if (work.context == 0) return {{"device", work.device}, {"stream", work.stream}};
  return {{"device", work.device}, {"context", work.context}, {"stream", work.stream}};
}

void add_last_args(const GpuWork& work, Members& args) {
  if (work.context != 0 || work.graph != 0) args.push_back({"graph id", work.graph});
  if (work.channel_type != 0) {
    args.push_back({"channel", work.channel});
    args.push_back({"channel_type", work.channel_type});
  }
  add_stored_args(work.args.view, args);
}

List list_of(Dim3 size) { return {size.x, size.y, size.z}; }

SliceType type_of(const Kernel& kernel, const std::string& name, const ProcessRecording& process) {
  SliceType type{"kernel", name, place_args(kernel), {}};
  Members& args = type.args;
  if (kernel.context != 0) args.insert(args.begin(), {"queued", 0});
  // No kernel has none of these, so 0 is what an import lacked.
  const uint64_t shared = uint64_t{kernel.static_shared} + kernel.dynamic_shared;
  if (kernel.registers != 0) args.push_back({"registers per thread", kernel.registers});
  if (kernel.registers != 0 || shared != 0) args.push_back({"shared memory", shared});
  if (kernel.grid.x != 0) args.push_back({"grid", list_of(kernel.grid)});
  if (kernel.block.x != 0) args.push_back({"block", list_of(kernel.block)});
  if (const auto device = process.devices.find(kernel.device);
      device != process.devices.end() && kernel.grid.x != 0 && kernel.block.x != 0) {
    add_occupancy_args(kernel, device->second, args);
  }
  add_last_args(kernel, args);
  return type;
}

SliceType type_of(const Copy& copy, const std::string& name) {
  SliceType type{"gpu_memcpy", name, place_args(copy), {}};
  if (copy.between_peers) {
    type.args = {{"fromDevice", copy.source_device},
                 {"inDevice", copy.device},
                 {"toDevice", copy.destination_device},
                 {"fromContext", copy.source_context},
                 {"inContext", copy.context},
                 {"toContext", copy.destination_context},
                 {"stream", copy.stream}};
  }
  if (copy.bytes != 0) type.args.push_back({"bytes", copy.bytes});
  add_last_args(copy, type.args);
  return type;
}

SliceType type_of(const Memset& memset, const std::string& name) {
  SliceType type{"gpu_memset", name, place_args(memset), {}};
  if (memset.bytes != 0) type.args.push_back({"bytes", memset.bytes});
  add_last_args(memset, type.args);
  return type;
}

SliceType type_of(const Sync& sync, uint32_t device) {
  const std::string name(name_in(kSyncKindNames, sync.kind));
  return {"cuda_sync",
          name,
          {{"cuda_sync_kind", name},
           {"stream", sync.stream == kNoId ? int64_t{-1} : int64_t{sync.stream}},
           {"device", device},
           {"context", sync.context}},
          {}};
}

SliceType type_of(const Range& range) {
  SliceType type{std::string(range.category.view), std::string(range.name.view), {}, {}};
  if (!range.domain.view.empty())
    type.args.push_back({range.kind == RangeKind::Step ? "label" : "domain", range.domain.view});
  // An import tells record_function's ranges from NVTX's by this key. Kineto's value is 0 too,
  // unless an execution trace is taken.
  if (range.category == kAnnotationCategory && range.autograd_thread != 0 && range.sequence == 0)
    type.args.push_back({"Record function id", 0});
  if (range.unfinished) type.args.push_back({"unfinished", true});
  return type;
}

Details own_details_of(const Launcher& launcher) {
  Details details;
  if (launcher.is_inferred) details.args.push_back({"inferred", true});
  if (const std::vector<std::string>& ranges = launcher.node_ranges; !ranges.empty())
    details.args.push_back({"ranges", List(ranges.begin(), ranges.end())});
  return details;
}

}  // namespace

const SliceType& slice_type_of(const CallEvent& call) {
  return call.memo.get<SliceType>([&] {
    const Call& record = call.record;
    SliceType type{
        record.layer == CallLayer::Runtime ? "cuda_runtime" : "cuda_driver", call.name, {}, {}};
    if (record.callback_id != 0) type.args.push_back({"cbid", record.callback_id});
    if (record.result != 0) type.args.push_back({"result", record.result});
    add_stored_args(record.args.view, type.args);
    return type;
  });
}

const SliceType& slice_type_of(const WorkEvent& work, const ProcessRecording& process) {
  return work.memo.get<SliceType>([&] {
    if (work.is_whole_graph) {
      SliceType type{"cuda_graph", work.name, place_args(work.record), {}};
      add_last_args(work.record, type.args);
      return type;
    }
    if (work.kernel != nullptr) return type_of(*work.kernel, work.name, process);
    return work.copy != nullptr ? type_of(*work.copy, work.name) : type_of(*work.memset, work.name);
  });
}

const SliceType& slice_type_of(const WaitEvent& wait) {
  return wait.memo.get<SliceType>([&] { return type_of(wait.record, wait.device); });
}

const SliceType& slice_type_of(const RangeEvent& range) {
  return range.memo.get<SliceType>([&] { return type_of(range.record); });
}

const SiteDetails& details_of(const Site& site) {
  return site.memo.get<SiteDetails>([&] {
    SiteDetails details;
    if (!site.module.empty()) details.place.args.push_back({"module", site.module});
    if (!site.line.empty()) details.place.args.push_back({"line", site.line});
    if (!site.python_stack.empty())
      details.stacks.args.push_back({"Call stack", site.python_stack});
    if (!site.native_stack.empty())
      details.stacks.args.push_back({"Native stack", site.native_stack});
    return details;
  });
}

void add_launcher(const WorkEvent& work, Slice& slice) {
  const Launcher* launcher = work.launcher;
  if (launcher == nullptr || launcher->is_stored) return;
  if (const Operator* op = launcher->op.get())
    slice.add(op->memo.get<Details>([&] { return Details{{{"operator", op->name}}, {}}; }));
  if (launcher->site) {
    const SiteDetails& details = details_of(*launcher->site);
    slice.add(details.place);
    // Other work has them on its call.
    if (launcher->is_node) slice.add(details.stacks);
  }
  // A collective that is not the launcher's is in the work's own args.
  if (const Collective* collective = launcher->collective.get();
      collective != nullptr && collective == work.collective)
    slice.add(collective->memo.get<Details>([&] { return Details{collective->args, {}}; }));
  if (launcher->is_inferred || !launcher->node_ranges.empty())
    slice.add(launcher->memo.get<Details>([&] { return own_details_of(*launcher); }));
}

}  // namespace gputape
