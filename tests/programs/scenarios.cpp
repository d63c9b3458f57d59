#include "tests/programs/scenarios.hpp"

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"basic", basic},
                       {"launches", launches},
                       {"streams", streams},
                       {"graph", graph},
                       {"peer", peer},
                       {"reset", reset},
                       {"profiler", profiler},
                       {"threads", threads},
                       {"crowd", crowd},
                       {"nvtx", nvtx},
                       {"obey", obey},
                       {"child", child},
                       {"idle", idle},
                       {"end", end},
                       {"busy", busy}});
}
