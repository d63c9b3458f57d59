#pragma once

// The operators that are open on a host thread.

#include <vector>

#include "tools/model/launcher.hpp"

namespace gputape {

// Operators, functions and calls must come in order of their start.
class ThreadOperators {
 public:
  struct Begun {
    Timed times;
    uint64_t external_id;
    const std::shared_ptr<const Operator>& op;
    const std::shared_ptr<const Site>& site;  // Null takes that of what is around it.
    std::shared_ptr<const Collective> collective;
    bool is_backward;
  };
  struct Opened {
    const std::shared_ptr<const Site>* site = nullptr;  // Valid until the next call.
    bool shares_site = false;                           // With the operator around it.
    bool is_outermost = false;
    bool is_within_product = false;
  };
  Opened open(Begun begun);
  // One of Kineto's python_function events, from which an import gets its lines and modules.
  void open_function(std::string_view name, Timed times);

  // A range in which NCCL launches the collective.
  void open_nccl_call(std::shared_ptr<const Collective> collective, Timed times);

  // Null if nothing is known. `site` is the call's own, if it has one.
  std::shared_ptr<const Launcher> launcher_of(Timed call, const std::shared_ptr<const Site>& site) {
    return open_.empty() && !site ? nullptr : find_launcher(call, site);
  }

  bool has_open(Nanoseconds now) {
    close_before({now, now});
    return !open_.empty();
  }

 private:
  struct Scope {
    Nanoseconds end = 0;
    uint64_t external_id = 0;
    std::shared_ptr<const Operator> op;
    size_t outermost_op = 0;  // Its place in open_, if there is an op.
    std::shared_ptr<const Site> site;
    std::shared_ptr<const Collective> collective;
    bool is_backward = false;
    std::shared_ptr<const Operator> product;
    std::shared_ptr<const Launcher> launcher;  // Made at its first call.
  };

  void close_before(Timed times);
  Scope& push(Timed times);
  std::shared_ptr<const Launcher> find_launcher(Timed call,
                                                const std::shared_ptr<const Site>& site);

  std::vector<Scope> open_;
};

}  // namespace gputape
