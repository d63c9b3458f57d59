#include "collectors/cupti/hang_watch.hpp"

#include <algorithm>
#include <optional>

#include "collectors/core/threads.hpp"
#include "collectors/cupti/launch_stream.hpp"
#include "collectors/cupti/layouts.hpp"
#include "common/clock.hpp"

namespace gputape::cupti {
namespace {

// Far more than a driver queues.
constexpr size_t kLaunchSlots = 32768;
constexpr size_t kMostListed = 2048;
constexpr size_t kMostNameBytes = 4'000'000;
constexpr size_t kLongestName = 4096;

// Other calls can take long for reasons of their own, such as compiling a kernel.
bool waits_for_gpu(const KnownCall& call) {
  return call.role == CallRole::Waits || call.kind == CallKind::GraphLaunch ||
         call.kind == CallKind::Copy || call.kind == CallKind::Free;
}

// CUDA 13's cuCtxSynchronize takes a context, or null for the current one.
bool names_other_context(const KnownCall& call, const CUpti_CallbackData& data) {
  if (call.name != "cuCtxSynchronize_v2" || data.functionParams == nullptr) return false;
  const auto* const named = gputape::field_at<CUcontext>(data.functionParams, 0);
  return named != nullptr && named != data.context;
}

uint32_t own_thread_id() {
  thread_local const uint32_t kId = current_thread_id();
  return kId;
}

}  // namespace

HangWatch::HangWatch(SourceHost& host, const Api& api, BufferPool& pool, int64_t timeout,
                     Flushes flushes)
    : host_(host),
      api_(api),
      pool_(pool),
      timeout_(timeout),
      flushes_(std::move(flushes)),
      launches_(kLaunchSlots) {}

int64_t HangWatch::interval() const { return std::min(timeout_ / 10, 500 * kMillisecond); }

void HangWatch::note_sleep(int64_t slept) {
  constexpr int64_t kSchedulingDelay = 250 * kMillisecond;
  const bool was_suspended = slept - interval() > std::min(timeout_ / 2, kSchedulingDelay);
  if (was_suspended && !is_reported_) resumed_at_ = host_.now();
}

Text HangWatch::keep(std::string_view name) {
  name = name.substr(0, kLongestName);
  if (const auto known = names_.find(name); known != names_.end()) return *known;
  if (name_bytes_ > kMostNameBytes) return "(name not kept)";
  name_bytes_ += name.size() + sizeof(std::string);
  return *names_.emplace(name).first;
}

void HangWatch::note_call(const KnownCall& call, const CUpti_CallbackData& data) {
  const Nanoseconds now = host_.now();
  const bool has_result =
      data.callbackSite == CUPTI_API_EXIT && data.functionReturnValue != nullptr;
  const int result = has_result ? *static_cast<const int*>(data.functionReturnValue) : 0;
  if (call.role == CallRole::Other) {
    if (has_result) note_query(result, now);
    return;
  }
  const bool waited_for_all = call.kind == CallKind::DeviceSync && !names_other_context(call, data);
  std::unique_lock lock(mutex_);
  if (data.callbackSite == CUPTI_API_ENTER) {
    // Of nested calls the outermost counts.
    calls_.try_emplace(own_thread_id(), InCall{&call, now});
    return;
  }
  const auto own = calls_.find(own_thread_id());
  if (own == calls_.end() || own->second.call != &call) return;
  const Nanoseconds since = own->second.since;
  calls_.erase(own);
  if (result != 0) return;

  if (!rescued_.empty() && call.role == CallRole::Waits &&
      (waited_for_all || now - since > interval())) {
    alive_at_ = now;
  }
  if (waited_for_all) graphs_.note_idle(data.contextUid, since);
  lock.unlock();
  if (call.role == CallRole::StartsWork) note_launch(call, data, since);
}

void HangWatch::note_query(int result, Nanoseconds now) {
  const std::lock_guard lock(mutex_);
  if (result == CUDA_ERROR_NOT_READY) {
    polling_ = {polling_.start != 0 ? polling_.start : now, now};
  } else if (result == CUDA_SUCCESS) {
    polling_ = {};
  }
}

void HangWatch::note_launch(const KnownCall& call, const CUpti_CallbackData& data,
                            Nanoseconds time) {
  PendingWork work{{}, time, data.correlationId, data.contextUid};
  if (const auto stream = stream_of(call.name, data.functionParams);
      stream && api_.stream_id != nullptr) {
    const bool is_per_thread = call.name.find("_ptsz") != std::string::npos;
    if (api_.stream_id(data.context, *stream, is_per_thread ? 1 : 0, &work.stream) != CUPTI_SUCCESS)
      work.stream = kNoId;
  }
  // CUPTI sets the symbol only for these.
  const bool is_kernel = call.kind == CallKind::KernelLaunch && data.symbolName != nullptr;
  const std::lock_guard lock(mutex_);
  work.name = is_kernel ? keep(data.symbolName) : shown_call_name(call.name);
  launches_[work.correlation % kLaunchSlots] = work;
  if (call.kind != CallKind::GraphLaunch) return;
  graphs_.note_launch(work);
  polling_ = {};
}

void HangWatch::note_record(const auto& record, std::string_view name) {
  PendingWork& launch = launches_[record.correlationId % kLaunchSlots];
  const bool is_known = launch.correlation == record.correlationId;
  if (record.graphId != 0) graphs_.note_record(record.correlationId, record.graphId);
  if (const Timed times = times_of(record); times.has_times()) {
    alive_at_ = std::max(alive_at_, times.end);
    finished_at_ = std::max(finished_at_, times.end);
    if (is_known) graphs_.note_progress(launch);
    const int64_t duration = times.end - times.start;
    pace_ = {pace_.count + 1, pace_.total + duration, std::max(pace_.longest, duration)};
    // A graph has more records to come.
    if (is_known && record.graphId == 0) launch.launched = 0;
  } else if (rescued_at_ == 0) {
    // It is only one that CUPTI could not time.
  } else if (rescued_.size() < kMostListed) {
    rescued_.push_back({keep(name), is_known ? launch.launched : 0, record.correlationId,
                        record.contextId, record.streamId});
  } else {
    ++unlisted_;
  }
}

void HangWatch::note_delivery(const Buffer& buffer) {
  const std::lock_guard lock(mutex_);
  for (const uint32_t offset : buffer.record_offsets) {
    const auto& record = record_at(buffer.bytes.get(), offset);
    if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const Buffer::Name& name =
          buffer.kernel_names[field_at<uint64_t>(record, offsetof(KernelRecord, name))];
      note_record(as<KernelRecord>(record), {buffer.name_bytes.data() + name.offset, name.size});
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      note_record(as<CopyRecord>(record), "Memcpy");
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      note_record(as<PeerCopyRecord>(record), "Memcpy PtoP");
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      note_record(as<MemsetRecord>(record), "Memset");
    }
  }
}

// When one wait began that has gone on for the timeout with no work finishing, or else 0. Missing
// records alone would not do, since a graph's conditional or disabled nodes have none either.
Nanoseconds HangWatch::graph_stall_start(Nanoseconds now) const {
  Nanoseconds start = 0;
  const auto consider = [&](Timed wait) {
    const Nanoseconds since = std::max(wait.start, finished_at_);
    if (wait.end - since >= timeout_) start = std::max(start, since);
  };
  consider(polling_);
  for (const auto& [thread, blocked] : calls_) {
    if (waits_for_gpu(*blocked.call)) consider({blocked.since, now});
  }
  return start == 0 || graphs_.unfinished(true).empty() ? 0 : start;
}

void HangWatch::check(bool is_collecting) {
  const Nanoseconds now = host_.now();
  const bool is_withheld = is_collecting && pool_.lent(awaited_serial_).buffers != 0;
  std::unique_lock lock(mutex_);
  if (!is_collecting) {
    alive_at_ = now;
    calls_.clear();
    graphs_.clear();
  }
  graphs_.prune();
  if (rescued_at_ != 0 && (rescued_.empty() || alive_at_ > rescued_at_)) {
    rescued_.clear();
    rescued_at_ = time_to_drain_ = 0;
    unlisted_ = 0;
  }
  const Nanoseconds graph_stuck_since = rescued_.empty() ? graph_stall_start(now) : 0;
  is_graph_stuck_ = graph_stuck_since != 0;
  is_withheld_ = is_withheld;
  if (!is_withheld) {
    if (is_graph_stuck_) {
      alive_at_ = graph_stuck_since;
    } else if (rescued_.empty()) {
      alive_at_ = std::max(alive_at_, awaited_since_ != 0 ? awaited_since_ : now);
    }
    awaited_serial_ = pool_.last_serial();
    awaited_since_ = now;
  }
  const bool is_overdue = now - std::max(alive_at_, resumed_at_) >= timeout_ + time_to_drain_;
  const bool has_pending = !rescued_.empty() || is_graph_stuck_;
  const bool has_news = !is_reported_ || calls_.size() != reported_calls_;
  const bool wants_rescue =
      is_withheld && is_overdue && (!is_reported_ || now - awaited_since_ >= timeout_);
  lock.unlock();

  if (is_collecting) flushes_.request_plain();
  if (wants_rescue) {
    rescue(now);
  } else if (is_overdue ? has_pending && has_news : is_reported_) {
    report(now, !is_overdue);
  }
}

// The state is saved first, since the flush may hang with the GPU.
void HangWatch::rescue(Nanoseconds now) {
  StallReport before = describe(now, false);
  if (before.pending.empty()) return;
  is_reported_ = true;
  awaited_since_ = now;
  host_.save_stall(std::move(before));
  {
    const std::lock_guard lock(mutex_);
    rescued_at_ = host_.now();
    pace_ = {};
  }
  const bool has_answered = flushes_.force();
  std::unique_lock lock(mutex_);
  // What ended before the flush came back is no news about the work that it gave up.
  rescued_at_ = std::max(rescued_at_, alive_at_);
  // A queue that was still moving goes on unseen, since CUPTI has now given its records up.
  if (pace_.count != 0 && now - alive_at_ <= 2 * pace_.longest)
    time_to_drain_ = pace_.total / pace_.count * static_cast<int64_t>(rescued_.size() + unlisted_);
  is_withheld_ = !has_answered;
  const bool has_pending = !rescued_.empty() || is_graph_stuck_;
  const bool is_over = has_answered && (!has_pending || now - alive_at_ < timeout_);
  lock.unlock();
  report(now, is_over);
}

void HangWatch::report(Nanoseconds now, bool is_over) {
  is_reported_ = !is_over;
  host_.save_stall(describe(now, is_over));
  if (is_over) return;
  host_.warn("launched GPU work has not finished for " + duration_text(timeout_) +
                 "; `gputape hang` on the recording says what the job is waiting for",
             false);
}

std::vector<PendingWork> HangWatch::list_pending() const {
  std::vector<PendingWork> pending = graphs_.unfinished(rescued_.empty());
  if (!rescued_.empty()) {
    std::erase_if(pending, [&](const PendingWork& launch) {
      return std::ranges::count(rescued_, launch.correlation, &PendingWork::correlation) != 0;
    });
    pending.insert(pending.end(), rescued_.begin(), rescued_.end());
  } else if (is_withheld_) {
    // A launch into a capture has no record, but is no older than the buffer that is withheld.
    std::ranges::copy_if(launches_, std::back_inserter(pending), [&](const PendingWork& work) {
      return work.launched != 0 && CallTraits::of(work.name.view).kind != CallKind::GraphLaunch &&
             work.launched >= std::min(alive_at_, awaited_since_) - timeout_;
    });
  }
  return pending;
}

StallReport HangWatch::describe(Nanoseconds now, bool is_over) {
  const std::lock_guard lock(mutex_);
  if (!is_over) stalled_since_ = alive_at_;
  StallReport report{{stalled_since_, now, is_over, !rescued_.empty(), unlisted_}, {}, {}};
  if (is_over) return report;
  report.pending = list_pending();
  // Graph launches have been added, which hide what their work is.
  if (report.pending.size() != rescued_.size()) report.stall.is_exact = false;
  std::ranges::stable_sort(report.pending, {}, &PendingWork::launched);
  if (report.pending.size() > kMostListed) {
    report.stall.unlisted += report.pending.size() - kMostListed;
    report.pending.resize(kMostListed);
  }
  for (const auto& [thread, blocked] : calls_) {
    if (report.blocked.size() < kMostListed)
      report.blocked.push_back({shown_call_name(blocked.call->name), blocked.since, thread});
  }
  reported_calls_ = calls_.size();
  return report;
}

}  // namespace gputape::cupti
