#pragma once

#include <string>

#include "tools/analysis/finding.hpp"
#include "tools/model/events.hpp"

namespace gputape {

// Large copies to or from host memory that is not pinned.
class PageableCopies {
 public:
  void add_work(const WorkEvent& work);
  [[nodiscard]] Finding finding() const;

 private:
  Occasions copies_;
  uint64_t bytes_ = 0;
  std::string worst_launcher_;
};

}  // namespace gputape
