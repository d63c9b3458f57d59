#pragma once

#include <functional>
#include <vector>

#include "tools/analysis/ledger.hpp"
#include "tools/model/events.hpp"

namespace gputape {

// What the host's threads have been doing since the GPU last had work, as far as that could explain
// a wait. Only what lasts a while is kept.
class HostActivity {
 public:
  explicit HostActivity(Accounts& accounts) : accounts_(accounts) {}

  void add_range(const RangeEvent& range);
  void add_operator(const OperatorEvent& op);
  void add_call(const CallEvent& call);
  // Whether CUPTI's overhead record is of that.
  static bool is_module_loading(const Overhead& record) {
    return record.name.view.ends_with("Loading") || record.name.view == "Driver Compiler";
  }
  void add_module_loading(Timed times);
  void add_sample(const StackSampleEvent& sample);

  // Divides a time in which the GPU waited for a thread, and for the one that it works for. The
  // account is 0 where there is no evidence.
  void explain(Timed wait, uint32_t thread, uint32_t owner,
               const std::function<void(uint32_t account, Nanoseconds time)>& use);
  void forget_before(Nanoseconds time) { needed_from_ = time; }

  // Is told of each, whether or not the GPU waits for it. A thread of 0 stands for all.
  std::function<void(Timed times, uint32_t thread, Cause cause)> on_activity = [](Timed, uint32_t,
                                                                                  Cause) {};

 private:
  // Where scopes overlap, the one with the highest of these counts. Of equals, the outer one does
  // if it is a known activity, and else the inner one.
  enum class Weight : uint8_t {
    Range,
    Function,
    Operator,
    ThreadState,
    SampledActivity,
    Activity,
    Interruption
  };
  static constexpr uint32_t kAnyThread = 0;

  struct Scope {
    Timed times;
    uint32_t thread;
    uint32_t account;
    Weight weight;
    Nanoseconds least_wait = 0;    // Its time is too vague for a shorter one.
    Nanoseconds left = INT64_MAX;  // How much it can still explain.
  };

  // Null if it is not needed.
  Scope* add(Timed times, uint32_t thread, Weight weight, Cause cause, std::string_view name);
  void make_room();
  void note_compiled_region(const OperatorEvent& op);

  Accounts& accounts_;
  std::vector<Scope> scopes_;  // In order of their start.
  std::vector<Scope*> open_;
  size_t room_ = 0;
  Nanoseconds needed_from_ = 0;
};

}  // namespace gputape
