#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace gputape {

// Values by ranges of addresses. An address between ranges has none: in a stripped library the
// nearest symbol before it is usually another function's.
template <class Value>
class RangeTable {
 public:
  struct Range {
    uint64_t start;
    uint64_t end;
    Value value;
  };

  // Of ranges that start together, the last one counts.
  explicit RangeTable(std::vector<Range> ranges) : ranges_(std::move(ranges)) {
    std::ranges::stable_sort(ranges_, {}, &Range::start);
  }

  [[nodiscard]] const Value* find(uint64_t address) const {
    const auto next = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
    return next != ranges_.begin() && address < next[-1].end ? &next[-1].value : nullptr;
  }

 private:
  std::vector<Range> ranges_;
};

}  // namespace gputape
