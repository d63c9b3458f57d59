#include "tools/analysis/durations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gputape {
namespace {

constexpr size_t kSlowestKept = 10;

}  // namespace

Nanoseconds bin_of(Nanoseconds duration) {
  constexpr int kSignificantBits = 11;
  const int dropped = std::max(
      0, static_cast<int>(std::bit_width(static_cast<uint64_t>(duration))) - kSignificantBits);
  return duration >> dropped << dropped;
}

void Durations::add(const Place& place) {
  const Nanoseconds duration = duration_of(place);
  ++count;
  total += duration;
  Bin& bin = bins_[bin_of(duration)];
  bin = {bin.count + 1, bin.total + duration, duration};
  slowest.insert(std::ranges::upper_bound(slowest, duration, std::greater(), duration_of), place);
  if (slowest.size() > kSlowestKept) slowest.pop_back();
}

Nanoseconds Durations::quantile(double share) const {
  const auto wanted = static_cast<uint64_t>(std::ceil(share * static_cast<double>(count)));
  uint64_t seen = 0;
  for (const auto& [least, bin] : bins_) {
    seen += bin.count;
    if (seen >= wanted) return bin.example;
  }
  return 0;
}

std::pair<uint64_t, Nanoseconds> Durations::above(Nanoseconds limit) const {
  std::pair<uint64_t, Nanoseconds> sum;
  for (auto bin = bins_.upper_bound(bin_of(limit)); bin != bins_.end(); ++bin)
    sum = {sum.first + bin->second.count, sum.second + bin->second.total};
  return sum;
}

}  // namespace gputape
