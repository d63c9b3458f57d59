#pragma once

#include <algorithm>
#include <vector>

namespace gputape {

// One of the values, of which there must be some: of an even number, the lower middle one.
template <class Values>
typename Values::value_type lower_median(const Values& values) {
  std::vector copy(values.begin(), values.end());
  const auto middle = copy.begin() + (std::ssize(copy) - 1) / 2;
  std::ranges::nth_element(copy, middle);
  return *middle;
}

}  // namespace gputape
