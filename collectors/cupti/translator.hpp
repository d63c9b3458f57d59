#pragma once

#include <map>
#include <mutex>

#include "collectors/core/source.hpp"
#include "collectors/cupti/buffer_pool.hpp"
#include "collectors/cupti/call_origins.hpp"
#include "collectors/cupti/call_table.hpp"
#include "collectors/cupti/node_origins.hpp"
#include "common/settings.hpp"

namespace gputape::cupti {

// Turns the records of a delivered buffer into ours.
class Translator {
 public:
  Translator(uint32_t cupti_version, const CallTable& calls, CallOrigins& call_origins,
             NodeOrigins& node_origins, TraceSet trace)
      : version_(cupti_version),
        calls_(calls),
        call_origins_(call_origins),
        node_origins_(node_origins),
        trace_(trace) {}

  // For the encoding thread.
  void translate(Buffer& buffer, RecordSink& sink);
  // For any thread: counts what translate() would have given.
  void count_as_lost(Buffer& buffer, LossCounters& losses);

 private:
  template <class Sink>
  class Pass;

  int64_t change_memory_in_use(uint32_t device, int64_t bytes);

  const uint32_t version_;
  const CallTable& calls_;
  CallOrigins& call_origins_;
  NodeOrigins& node_origins_;
  const TraceSet trace_;
  std::atomic<Nanoseconds> latest_call_{0};
  std::mutex memory_mutex_;
  std::map<uint32_t, uint64_t> memory_in_use_;  // Unsigned, so that no size can overflow it.
};

}  // namespace gputape::cupti
