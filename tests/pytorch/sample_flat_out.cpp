// Reads the stacks of Python threads as fast as it can, without the GIL, as the sampler does
// slowly.
#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "collectors/python/gil.hpp"
#include "collectors/python/layout_check.hpp"
#include "collectors/python/remote_frames.hpp"

// `states` may be changed meanwhile, and may dangle. Gives how many stacks held `wanted`.
extern "C" [[gnu::visibility("default")]] long sample_flat_out(const void* const volatile* states,
                                                               long count, long samples,
                                                               const char* wanted) {
  using namespace gputape::python;
  const Api& api = *Api::find();
  const int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  const Layout& layout = layout_for(api);
  RemoteFrames frames(api, layout, RemoteMemory(memory));
  const Gil gil(api, layout, RemoteMemory(memory));
  long found = 0;
  for (long sample = 0; sample < samples; ++sample) {
    const void* state = states[sample % count];
    frames.position_of(state);
    std::ignore = gil.holder(api.runtime.first + sample * 8 % 4096, state);
    found += frames.stack_of(state).find(wanted) != std::string::npos ? 1 : 0;
  }
  close(memory);
  return found;
}
