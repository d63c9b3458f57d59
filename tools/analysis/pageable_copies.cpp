#include "tools/analysis/pageable_copies.hpp"

#include <fmt/format.h>

#include "tools/analysis/blocking_syncs.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {
namespace {

// A smaller copy takes no longer from pageable memory.
constexpr uint64_t kLargeCopy = 64'000;

}  // namespace

void PageableCopies::add_work(const WorkEvent& work) {
  const Copy* copy = work.copy;
  if (copy == nullptr || copy->bytes < kLargeCopy || !is_pageable(*copy)) return;
  const Nanoseconds duration = work.times.end - work.times.start;
  if (const Launcher* launcher = work.launcher; duration > copies_.worst_cost) {
    worst_launcher_ = launcher == nullptr ? work.name
                                          : launcher_text(launcher->outermost_op.get(),
                                                          launcher->site.get(), work.name);
  }
  copies_.add(duration, {work.times, work.step});
  bytes_ += copy->bytes;
}

Finding PageableCopies::finding() const {
  return {"pageable_copy",
          fmt::format("Pageable copies: {} moved in {}, the longest by {}.", size_text(bytes_),
                      counted(copies_.count, "transfer"), worst_launcher_),
          "Pin the host memory (pin_memory=True) and copy with non_blocking=True.", copies_.cost,
          copies_.worst};
}

}  // namespace gputape
