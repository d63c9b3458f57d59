#include "collectors/python/python_source.hpp"

#include <dlfcn.h>

#include <array>
#include <optional>
#include <stdexcept>
#include <utility>

#include "collectors/core/job_thread.hpp"
#include "collectors/python/gc_source.hpp"
#include "collectors/python/optimizer_frames.hpp"
#include "collectors/python/stack_text.hpp"

// Null unless the program is Python. That tells without the loader, whose lock may be held.
// NOLINTNEXTLINE(readability-identifier-naming): Python's.
extern "C" [[gnu::weak, gnu::visibility("default")]] int Py_IsInitialized();

namespace gputape::python {

// Nothing here needs turning off: a stack is read only for a source that asks for one.
void PythonSource::switch_to(Demand demand) {
  const SourceLinks& links = context_.links;
  if (!has_looked_ && (Py_IsInitialized != nullptr || links.observes_torch)) {
    api_ = Api::find();
    has_looked_ = true;
  }
  if ((demand.in_windows | links.attributing).has_any(kPythonStacks) &&
      !std::exchange(has_tried_stacks_, true))
    attach_stack_reader();
  if (links.observes_torch && context_.settings.trace.has_any({Traced::Steps, Traced::Compile}) &&
      !std::exchange(has_tried_optimizers_, true))
    attach_optimizer_finder();
}

void PythonSource::attach_stack_reader() {
  try {
    if (const Api* api = Api::find()) {
      stacks_ = new StackReader(*api, context_.frames);
    } else if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") != nullptr) {
      throw std::runtime_error("this Python is older than 3.10; use a newer one");
    }
  } catch (const std::runtime_error& error) {
    warn_of_stacks(error);
  }
}

void PythonSource::attach_optimizer_finder() {
  try {
    if (const Api* api = Api::find()) optimizer_frames_ = new CheckedFrames(*api);
  } catch (const std::runtime_error& error) {
    // The warning about stacks has the same cause and remedy.
    if (!has_tried_stacks_) warn_of_optimizers(error.what());
  }
}

void PythonSource::warn_of_stacks(const std::exception& error) {
  has_warned_of_layout_ = true;
  context_.host.warn(std::string("Python stacks and modules are not recorded: ") + error.what(),
                     true, Topic::PythonStacks);
}

void PythonSource::warn_of_optimizers(const std::string& problem) {
  has_warned_of_layout_ = true;
  context_.host.warn(
      "stalls have no Python stack, and steps are miscounted if optimizers are compiled or share a "
      "class: " +
          problem,
      false);
}

Origin PythonSource::read(TraceSet wanted, Origin outer, bool may_take_gil) noexcept {
  try {
    if (StackReader* reader = stacks_) return reader->read(wanted, outer, may_take_gil);
  } catch (const std::exception& error) {
    guarded([&] { warn_of_stacks(error); });
  }
  return {};
}

uint64_t PythonSource::optimizer_here(OptimizerSearch search) noexcept {
  constexpr std::array kSearches = {optimizer_around_range, optimizer_around_region,
                                    optimizer_further_out};
  const CheckedFrames* frames = optimizer_frames_;
  uintptr_t optimizer = 0;
  if (frames == nullptr) return 0;
  guarded([&] {
    optimizer = reinterpret_cast<uintptr_t>(kSearches[static_cast<size_t>(search)](*frames));
    // A stack reader, if there is one, gives the same warning.
    if (frames->verdict() == CheckedFrames::Verdict::Unsound &&
        optimizer_frames_.exchange(nullptr) != nullptr && stacks_ == nullptr)
      warn_of_optimizers(frames->mismatch());
  });
  return optimizer;
}

const void* PythonSource::thread_state() noexcept {
  const Api* api = api_;
  return api != nullptr && api->is_initialized() != 0 ? api->this_thread_state() : nullptr;
}

std::string PythonSource::stack_text() {
  constexpr size_t kLongestText = 16384;
  std::string text;
  const CheckedFrames* frames = optimizer_frames_;
  if (frames == nullptr || frames->verdict() != CheckedFrames::Verdict::Sound) return text;
  frames->for_each([&](const RawFrame& raw) {
    append_frame(text, frames->file_of(raw.code), frames->line_of(raw), frames->name_of(raw.code));
    return text.size() < kLongestText;
  });
  return text;
}

void PythonSource::on_optimizer_stepped() noexcept {
  if (StackReader* reader = stacks_) reader->name_new_modules();
  GcSource::attach_if_pending();
}

}  // namespace gputape::python
