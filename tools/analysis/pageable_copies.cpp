#include "tools/analysis/pageable_copies.hpp"

#include <fmt/format.h>

#include "tools/analysis/blocking_syncs.hpp"
#include "tools/io/human_text.hpp"

namespace gputape {

void PageableCopies::add_work(const WorkEvent& work) {
  const Copy* copy = work.copy;
  if (copy == nullptr || copy->bytes < kLargeCopy || !is_pageable(*copy)) return;
  const Nanoseconds duration = work.times.end - work.times.start;
  if (duration > copies_.worst_cost) worst_launcher_ = launcher_text(work);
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
