#include "tools/analysis/usage.hpp"

#include <algorithm>

namespace gputape {

void Usage::add(Timed part) {
  constexpr size_t kMostBins = 512;
  if (start < 0) start = part.start;
  while ((part.end - start) / width >= static_cast<Nanoseconds>(kMostBins)) {
    for (size_t bin = 0; bin < filled.size(); bin += 2)
      filled[bin / 2] = filled[bin] + (bin + 1 < filled.size() ? filled[bin + 1] : 0);
    filled.resize((filled.size() + 1) / 2);
    width *= 2;
  }
  for (Nanoseconds time = std::max(part.start, start); time < part.end;) {
    const auto bin = static_cast<size_t>((time - start) / width);
    const Nanoseconds until = std::min(part.end, start + static_cast<Nanoseconds>(bin + 1) * width);
    if (bin >= filled.size()) filled.resize(bin + 1);
    filled[bin] += until - time;
    time = until;
  }
}

}  // namespace gputape
