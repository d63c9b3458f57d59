#include "tools/analysis/gpus.hpp"

#include <fmt/format.h>

#include <optional>

namespace gputape {

// A job may make streams without end.
Gpus::Stream& Gpus::stream_of(uint32_t device, uint32_t id) {
  constexpr size_t kMostStreams = 4096;
  if (streams_.size() > kMostStreams) streams_.clear();
  return streams_[{device, id}];
}

void Gpus::add_wait(const WaitEvent& wait) {
  if (wait.record.kind == SyncKind::StreamWaitEvent)
    stream_of(wait.device, wait.record.stream).waits_since = wait.times.start;
}

GpuTime::Change Gpus::add_work(const WorkEvent& work, WorkClass kind) {
  Stream& stream = stream_of(work.record.device, work.record.stream);
  impossible_times.check(work, stream.order);
  const bool has_waited =
      stream.waits_since > stream.last_launch && stream.waits_since <= work.launched();
  stream.last_launch = work.launched();
  usage.add(
      {std::max(work.times.start, pooled.busy.end), std::max(work.times.end, pooled.busy.end)});
  GpuTime::Change change = pooled.add(work, kind, has_waited);
  change.exposed = each[work.record.device].add(work, kind, has_waited).exposed;
  return change;
}

Nanoseconds Gpus::overlap() const {
  if (each.size() < 2) return pooled.overlap();
  double hidden = 0;
  double all = 0;
  for (const auto& [device, gpu] : each) {
    hidden += static_cast<double>(gpu.overlap());
    all += static_cast<double>(gpu.communication.total);
  }
  return all == 0 ? 0
                  : static_cast<Nanoseconds>(hidden / all *
                                             static_cast<double>(pooled.communication.total));
}

std::optional<Finding> Gpus::diagnose(Nanoseconds elapsed) const {
  std::optional<Finding> worst;
  for (const auto& [device, gpu] : each) {
    const Nanoseconds cost = pooled.busy.total - gpu.busy.total;
    if (gpu.operations < pooled.operations / 100 || cost <= (worst ? worst->cost : elapsed / 4))
      continue;
    worst = {"uneven_gpus",
             fmt::format("Uneven GPUs: GPU {} has no work while another GPU of the process has.",
                         device),
             "Share the work out evenly, or overlap the stages of a pipeline.",
             cost,
             {{pooled.busy.end - pooled.span(), pooled.busy.end}}};
  }
  return worst;
}

}  // namespace gputape
