// A job that a test steers through standard input, so that neither has to guess the other's pace.
#include <nvtx3/nvToolsExt.h>

#include <iostream>

#include "tests/programs/cuda_helpers.hpp"
#include "tests/programs/scenarios.hpp"

int obey(const Words& /*words*/) {
  constexpr uint64_t kBriefestSpin = 1;
  uint64_t requests = 0;
  std::string order;
  for (uint64_t count = 0; std::cin >> order >> count; std::puts("done")) {
    if (order == "launch") {
      run_spins(count, nullptr, kBriefestSpin);
    } else if (order == "ranges" || order == "open") {
      for (uint64_t i = 0; i < count; ++i) {
        nvtxRangePushA(("request " + std::to_string(requests++)).c_str());
        if (order == "ranges") nvtxRangePop();
      }
    } else if (order == "rank") {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): as a program that learns its rank late does.
      setenv("RANK", std::to_string(count).c_str(), 1);
    } else {
      fail(order + ": no such order", 2);
    }
  }
  return 0;
}
