#include "collectors/cupti/hang_watch.hpp"
#include <cstring>
#include "collectors/cupti/layouts.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/fake_host.hpp"

namespace gputape::testing {
namespace {

using namespace cupti;

constexpr int64_t kTimeout = 10 * kSecond;

// One kernel at a time, whose record CUPTI holds back until it ends or a flush is forced.
struct Gpu {
  void call(const char* name, CUpti_ApiCallbackSite site, const void* parameters = nullptr) {
    const KnownCall& known =
        calls.try_emplace(name, KnownCall{CallTraits::of(name), CallLayer::Runtime, 0, name, {}})
            .first->second;
    int result = 0;
    CUpti_CallbackData data{};
    data.callbackSite = site;
    data.correlationId = correlation;
    data.functionParams = parameters;
    data.symbolName = "stuck";
    data.functionReturnValue = &result;
    watch.note_call(known, data);
  }

  void launch() {
    ++correlation;
    loan = pool.lend(false);
    launched = host.time;
    call("cudaLaunchKernel", CUPTI_API_ENTER);
    call("cudaLaunchKernel", CUPTI_API_EXIT);
  }

  void deliver(Nanoseconds end) {
    KernelRecord kernel{};
    kernel.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    kernel.correlationId = correlation;
    kernel.start = launched;
    kernel.end = end;
    std::memcpy(loan.bytes, &kernel, sizeof kernel);
    Buffer& buffer = *pool.find_lent(loan.bytes);
    buffer.record_offsets = {0};
    buffer.name_bytes = "stuck";
    buffer.kernel_names = {{0, buffer.name_bytes.size(), {}}};
    watch.note_delivery(buffer);
    pool.recycle(pool.take_back(buffer));
  }

  void pass(int64_t time, bool is_collecting = true) {
    for (const Nanoseconds until = host.time + time; host.time < until;
         host.time += watch.interval())
      watch.check(is_collecting);
  }

  bool force_flush() {
    ++forced_flushes;
    if (answers_flush) deliver(0);
    return answers_flush;
  }

  FakeHost host;
  Api api;
  BufferPool pool{size_t{8} << 20};
  HangWatch watch{host, api, pool, kTimeout, {[] {}, [this] { return force_flush(); }}};
  std::map<std::string, KnownCall> calls;
  BufferPool::Loan loan;
  uint32_t correlation = 0;
  Nanoseconds launched = 0;
  int forced_flushes = 0;
  bool answers_flush = true;
};

TEST_CASE_METHOD(Gpu, "an idle GPU, or long kernels that end, are no hang") {
  pass(5 * kTimeout);
  for (int kernel = 0; kernel < 5; ++kernel) {
    launch();
    pass(kTimeout * 8 / 10);
    deliver(host.time);
  }
  CHECK(forced_flushes == 0);
  CHECK(host.stalls.empty());
}

TEST_CASE_METHOD(Gpu, "work that does not end is reported, with the call that waits for it") {
  answers_flush = GENERATE(true, false);
  launch();
  call("cudaDeviceSynchronize", CUPTI_API_ENTER);
  pass(kTimeout - kSecond);
  CHECK(host.stalls.empty());
  pass(3 * kSecond);
  REQUIRE_FALSE(host.stalls.empty());
  const StallReport& report = host.stalls.back();
  CHECK_FALSE(report.stall.is_over);
  CHECK(report.stall.is_exact == answers_flush);
  CHECK(report.pending.at(0).name.view == "stuck");
  CHECK(report.blocked.at(0).name.view == "cudaDeviceSynchronize");
  CHECK_THAT(host.warnings.at(0), contains("has not finished for 10"));
}

TEST_CASE_METHOD(Gpu, "a wait for another context does not end a graph's launch") {
  const bool is_other = GENERATE(true, false);
  const void* const context = is_other ? &api : nullptr;
  ++correlation;
  call("cudaGraphLaunch", CUPTI_API_ENTER);
  call("cudaGraphLaunch", CUPTI_API_EXIT);
  pass(kSecond);
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT})
    call("cuCtxSynchronize_v2", site, static_cast<const void*>(&context));
  launch();
  pass(2 * kTimeout);
  REQUIRE_FALSE(host.stalls.empty());
  CHECK(host.stalls.back().pending.size() == (is_other ? 2 : 1));
}

TEST_CASE_METHOD(Gpu, "a hang is over once the job's wait returns") {
  launch();
  call("cudaDeviceSynchronize", CUPTI_API_ENTER);
  pass(2 * kTimeout);
  call("cudaDeviceSynchronize", CUPTI_API_EXIT);
  pass(kSecond);
  REQUIRE_FALSE(host.stalls.empty());
  CHECK(host.stalls.back().stall.is_over);
}

TEST_CASE_METHOD(Gpu, "nothing is said between windows") {
  launch();
  pass(5 * kTimeout, false);
  CHECK(host.stalls.empty());
}

}  // namespace
}  // namespace gputape::testing
