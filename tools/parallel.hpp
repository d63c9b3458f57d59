#pragma once

#include <sched.h>

#include <algorithm>
#include <future>
#include <vector>

namespace gputape {

// One for each task, as far as `most` and the cores that this process may use allow.
inline size_t threads_for(size_t tasks, size_t most) {
  cpu_set_t allowed;
  const size_t cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : most;
  return std::max<size_t>(1, std::min({tasks, most, cores}));
}

// Calls `work` with each number below `threads`, all at once. Throws what one of them throws, once
// all have ended.
void in_parallel(size_t threads, const auto& work) {
  // Each waits for its thread when it is destroyed.
  std::vector<std::future<void>> others;
  for (size_t thread = 1; thread < threads; ++thread)
    others.push_back(std::async(std::launch::async, std::cref(work), thread));
  work(size_t{0});
  for (std::future<void>& other : others) other.get();
}

}  // namespace gputape
