#pragma once

#include <atomic>
#include <optional>
#include "collectors/core/source.hpp"
#include "collectors/python/stack_reader.hpp"

namespace gputape::python {

// What other sources learn from the calling thread's Python frames: its stack, modules and
// optimizer. It makes no records of its own. A part that fails is reported once and stays off.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): final.
class PythonSource final : public Source, public PythonStacks {
 public:
  explicit PythonSource(const SourceContext& context) : context_(context) {}

  void switch_to(Demand demand) override;

  Origin read(TraceSet wanted, Origin outer, bool may_take_gil) noexcept override;
  uint64_t optimizer_here(OptimizerSearch search) noexcept override;
  void on_optimizer_stepped() noexcept override;
  const void* thread_state() noexcept override;
  std::string stack_text() override;

  // Null unless this is a Python that we know. It is looked up once, as that needs the loader.
  [[nodiscard]] const Api* api() const { return api_; }
  [[nodiscard]] bool has_warned_of_layout() const { return has_warned_of_layout_; }

 private:
  void attach_stack_reader();
  void attach_optimizer_finder();
  void warn_of_stacks(const std::exception& error);
  void warn_of_optimizers(const std::string& problem);

  const SourceContext context_;
  std::atomic<StackReader*> stacks_{nullptr};
  std::atomic<const CheckedFrames*> optimizer_frames_{nullptr};
  std::atomic<const Api*> api_{nullptr};
  bool has_looked_ = false;
  std::atomic<bool> has_warned_of_layout_{false};
  bool has_tried_stacks_ = false;
  bool has_tried_optimizers_ = false;
};

}  // namespace gputape::python
