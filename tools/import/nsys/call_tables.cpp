#include <algorithm>
#include <deque>
#include <map>

#include "common/cuda_calls.hpp"
#include "tools/import/nsys/tables.hpp"

namespace gputape::nsys {
namespace {

// The calls that wait or record an event. An export's syncType has meant something else in each
// release, and its events have no time, so both come from the calls.
class SyncCalls {
 public:
  struct Entry {
    uint32_t correlation;
    CallKind kind;
    Nanoseconds start;
  };

  void add(int64_t global, const Entry& entry) { by_process_[global >> 24].push_back(entry); }
  void finish() {
    for (auto& [key, entries] : by_process_) std::ranges::sort(entries, {}, &Entry::correlation);
  }
  const Entry* find(int64_t global, uint32_t correlation) {
    const std::deque<Entry>& entries = by_process_[global >> 24];
    const auto found = std::ranges::lower_bound(entries, correlation, {}, &Entry::correlation);
    return found != entries.end() && found->correlation == correlation ? &*found : nullptr;
  }
  // That call, or else the last before it, or else the first. Null if the process has none.
  const Entry* nearest(int64_t global, uint32_t correlation) {
    const std::deque<Entry>& entries = by_process_[global >> 24];
    if (entries.empty()) return nullptr;
    const auto after = std::ranges::upper_bound(entries, correlation, {}, &Entry::correlation);
    return after == entries.begin() ? &*after : &after[-1];
  }

 private:
  std::map<int64_t, std::deque<Entry>> by_process_;
};

SyncKind sync_kind_of(CallKind kind) {
  switch (kind) {
    case CallKind::StreamSync:
      return SyncKind::Stream;
    case CallKind::DeviceSync:
      return SyncKind::Context;
    case CallKind::EventSync:
      return SyncKind::Event;
    case CallKind::StreamWait:
      return SyncKind::StreamWaitEvent;
    default:
      return SyncKind::Unknown;
  }
}

void read_waits(Database& database, Processes& processes, SyncCalls& calls) {
  for (Rows row =
           database.select("CUPTI_ACTIVITY_KIND_CUDA_EVENT",
                           {"globalPid", "correlationId", "contextId", "streamId", "eventId"});
       row.next();) {
    // Without this record a wait would be put down to an earlier one of the same event. A process
    // with no such calls has no wait that is known to be for an event.
    const SyncCalls::Entry* call = calls.nearest(row.number(0), row.id(1));
    if (call == nullptr) continue;
    // Not its end, which on another thread may come after the wait.
    const Nanoseconds time = call->start;
    processes.of(row.number(0))
        .store(EventRecord{{time, time}, row.id(2), row.id(3), row.id(4), row.id(1)});
  }
  processes.end_table();
  for (Rows row = database.select(
           "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
           {"globalPid", "correlationId", "contextId", "streamId", "eventId", "start", "end"});
       row.next();) {
    const SyncCalls::Entry* call = calls.find(row.number(0), row.id(1));
    // CUPTI reports a query that finds its work done as a wait.
    if (call != nullptr && call->kind == CallKind::Query) continue;
    processes.of(row.number(0))
        .store(Sync{processes.times(row.number(5), row.number(6)),
                    call != nullptr ? sync_kind_of(call->kind) : SyncKind::Unknown, row.id(2),
                    row.id(3), row.id(4), row.id(1)});
  }
  processes.end_table();
}

}  // namespace

void read_calls(Database& database, Processes& processes) {
  SyncCalls sync_calls;
  for (Rows row = database.select(
           "CUPTI_ACTIVITY_KIND_RUNTIME",
           {"start", "end", "eventClass", "globalTid", "correlationId", "nameId", "returnValue?"});
       row.next();) {
    // With backtraces on, each call comes again in a class of its own.
    if (row.id(2) > static_cast<uint32_t>(CallLayer::Driver)) continue;
    Call call;
    static_cast<Timed&>(call) = processes.times(row.number(0), row.number(1));
    call.name = database.string(row.number(5));
    call.layer = static_cast<CallLayer>(row.id(2));
    call.thread = thread_in(row.number(3));
    call.correlation = row.id(4);
    call.result = row.id(6);
    processes.of(row.number(3)).store(call);
    const CallTraits traits = CallTraits::of(call.name.view);
    if (traits.role == CallRole::Waits || traits.role == CallRole::RecordsEvent ||
        (traits.kind == CallKind::Query && call.result == 0))
      sync_calls.add(row.number(3), {call.correlation, traits.kind, call.start});
  }
  processes.end_table();
  sync_calls.finish();
  read_waits(database, processes, sync_calls);
  for (Rows row =
           database.select("CUPTI_ACTIVITY_KIND_OVERHEAD", {"start", "end", "globalTid", "nameId"});
       row.next();)
    processes.of(row.number(2))
        .store(Overhead{processes.times(row.number(0), row.number(1)),
                        database.string(row.number(3))});
  processes.end_table();
}

}  // namespace gputape::nsys
