#pragma once

#include <atomic>
#include <span>

#include "collectors/core/frame_table.hpp"
#include "collectors/python/code_versions.hpp"
#include "collectors/python/layout_check.hpp"
#include "collectors/python/module_names.hpp"
#include "common/trace_set.hpp"

namespace gputape::python {

// Gives the calling thread's Python line and nn.Module, without the GIL. It is never destroyed.
class StackReader {
 public:
  // Throws std::runtime_error, with cause and remedy.
  StackReader(const Api& api, FrameTable& frames);

  // Throws std::runtime_error once, if the frames are not as they should be, and then gives
  // nothing. The stack goes on outwards with `outer`, which is another thread's.
  Origin read(TraceSet wanted, Origin outer, bool may_take_gil);

  // Takes the GIL if there are any. Only for a thread that holds it, or has just let it go.
  void name_new_modules() { modules_.take_gil_and_name_new_ones(); }

 private:
  struct Known;
  struct Cache;

  Known examine(std::span<const RawFrame> stack, bool wants_line, FrameId outer);
  [[nodiscard]] bool is_module_call(const RawFrame& raw) const;
  [[nodiscard]] std::vector<Object*> modules_on_stack() const;

  FrameTable& frames_;
  const CheckedFrames raw_;
  const CodeVersions versions_;
  ModuleNames modules_;
  std::atomic<bool> has_complained_{false};
};

}  // namespace gputape::python
