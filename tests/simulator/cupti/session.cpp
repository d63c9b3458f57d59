#include "tests/simulator/cupti/session.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/simulator/cupti/version.hpp"
#include "tests/simulator/driver/driver.hpp"
#include "tests/simulator/driver/settings.hpp"

namespace cudasim {
namespace {

// The STATE domain is not in the headers before 12.2.
const auto kStateDomain = static_cast<CUpti_CallbackDomain>(6);
constexpr CUpti_CallbackId kFatalError = 1;

struct StateNotification {
  CUptiResult result;
  const char* message;
};

}  // namespace

Session& session() {
  static auto* const instance = new Session;
  return *instance;
}

CUptiResult Session::start() {
  log("call");
  const bool cupti13 = api_version() >= kCupti130;
  if (settings().devices == 0 || settings().driver_version < (cupti13 ? 13000 : 12000)) {
    return cupti13 ? CUPTI_ERROR_UNKNOWN : CUPTI_ERROR_NOT_INITIALIZED;
  }
  if (failed_) return CUPTI_ERROR_NOT_INITIALIZED;
  if (settings().other_subscriber) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  int unset = 0;
  process_.compare_exchange_strong(unset, getpid());
  return attach(this) ? CUPTI_SUCCESS : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

bool Session::in_forked_child() const { return process_ != 0 && process_ != getpid(); }

CUptiResult Session::enable(CUpti_ActivityKind kind, bool on) {
  if (record_size(kind) == 0) return CUPTI_ERROR_NOT_COMPATIBLE;
  kinds_.set(kind, on);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) runtime_calls.set_all(on);
  if (kind == CUPTI_ACTIVITY_KIND_DRIVER) driver_calls.set_all(on);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER)
    graph_faults.note_call_switch(on);
  if (!on) buffers.strand(kind);
  return CUPTI_SUCCESS;
}

void Session::flush(bool forced) {
  for (const Work& work : graph_faults.take_finished()) write_work(work);
  buffers.flush(forced);
}

void Session::finalize() {
  subscriber = nullptr;
  kinds_.set_all(false);
  runtime_calls.set_all(false);
  driver_calls.set_all(false);
  buffers.flush(/*forced=*/true);
}

CUpti_SubscriberHandle Session::listener(CUpti_CallbackDomain domain, CUpti_CallbackId id) const {
  CUpti_SubscriberHandle current = subscriber;
  return current != nullptr && current->enabled.at(domain)[id] ? current : nullptr;
}

// Entry and exit are decided separately, so switching a callback in mid-call leaves one unpaired.
void Session::api_callback(OpenCall& call, CUpti_ApiCallbackSite site) const {
  const CUpti_CallbackDomain domain =
      call.call.api == Api::Driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
  CUpti_SubscriberHandle client = listener(domain, call.call.id);
  if (client == nullptr) return;
  log("callback");
  CUpti_CallbackData data{};
  data.callbackSite = site;
  data.functionName = call.name;
  data.functionParams = call.parameters;
  data.functionReturnValue = &call.call.result;
  data.symbolName = call.kernel;
  data.contextUid = place_of(current_context()).context;
  data.context = data.contextUid != 0 ? current_context() : nullptr;
  data.correlationData = &call.client_data;
  data.correlationId = call.call.correlation;
  client->callback(client->user_data, domain, call.call.id, &data);
}

void Session::enter(OpenCall& call) {
  api_callback(call, CUPTI_API_ENTER);
  call.call.start = now();
  if (call.kernel != nullptr && !call.nested && settings().traced_launch_ns != 0 &&
      kinds_[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]) {
    // A sleep would take 50 us more.
    while (now() < call.call.start + settings().traced_launch_ns) {
    }
  }
  call.recorded = wanted(call.call) && (!call.nested || settings().nested_driver_records);
}

void Session::leave(OpenCall& call) {
  if (call.recorded || call.internal_launch) {
    Call finished = call.call;
    finished.end = now();
    finished.thread = thread_id();
    if (call.internal_launch) {
      finished.api = Api::InternalLaunch;
      finished.id = 0;
    }
    record(finished);
  }
  api_callback(call, CUPTI_API_EXIT);
}

void Session::resource(CUpti_CallbackIdResource id, CUpti_ResourceData data) {
  if (id == CUPTI_CBID_RESOURCE_GRAPH_CREATED)
    graph_faults.note_graph(id_of(static_cast<CUpti_GraphData*>(data.resourceDescriptor)->graph));
  if (CUpti_SubscriberHandle client = listener(CUPTI_CB_DOMAIN_RESOURCE, id)) {
    client->callback(client->user_data, CUPTI_CB_DOMAIN_RESOURCE, id, &data);
  }
}

uint32_t Session::thread_id() const {
  thread_local const uint32_t kSystemId = syscall(SYS_gettid);
  return system_thread_ids ? kSystemId : static_cast<uint32_t>(pthread_self());
}

std::vector<uint64_t>& Session::external_ids(CUpti_ExternalCorrelationKind kind) {
  // Leaked, since calls are still traced while a thread exits.
  thread_local auto* const stacks = [] {
    static std::mutex mutex;
    static auto* const all =
        new std::list<std::array<std::vector<uint64_t>, CUPTI_EXTERNAL_CORRELATION_KIND_SIZE>>;
    const std::lock_guard lock(mutex);
    return &all->emplace_back();
  }();
  return stacks->at(kind);
}

bool Session::wanted(const Call& call) const {
  if (call.api == Api::InternalLaunch) return kinds_[CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API];
  return (call.api == Api::Runtime ? runtime_calls : driver_calls)[call.id];
}

bool Session::write(const void* record, const Execution* execution) {
  if (settings().log != nullptr) log("record");
  const size_t bytes = record_size(static_cast<const CUpti_Activity*>(record)->kind);
  const uint64_t count = buffers.append(record, bytes, execution);
  if (count != 0 && count == static_cast<uint64_t>(settings().fatal_after)) fail();
  return count != 0;
}

// After a fatal error CUPTI tells its subscriber and finalizes itself.
void Session::fail() {
  if (CUpti_SubscriberHandle client = listener(kStateDomain, kFatalError)) {
    const StateNotification notification{CUPTI_ERROR_OUT_OF_MEMORY, "simulated fatal error"};
    client->callback(client->user_data, kStateDomain, kFatalError, &notification);
  }
  failed_ = true;
  finalize();
}

}  // namespace cudasim
