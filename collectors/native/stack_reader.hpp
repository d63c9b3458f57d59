#pragma once

#include <string>
#include <unordered_map>

#include "collectors/core/frame_table.hpp"

namespace gputape::native {

class Unwinder;

// Gives native stacks as addresses, which tools/symbols/ names offline.
class StackReader {
 public:
  struct Attached {
    StackReader* reader = nullptr;  // Leaked.
    // One line with cause and remedy. The reader then works, but is slow.
    std::string problem;
  };

  // Takes the loader's lock: hold none that a library's constructor could want. A forked child may
  // attach again, to a table of its own.
  static Attached attach(FrameTable& frames);

  // The innermost frame of the calling thread, less those of our own library, CUPTI and the
  // driver; 0 if the table is full. Of a very deep stack, the outer part is left out.
  FrameId read() noexcept;

 private:
  StackReader(Unwinder& unwinder, FrameTable& frames) : unwinder_(unwinder), frames_(frames) {}

  FrameId read_locked();

  Unwinder& unwinder_;
  FrameTable& frames_;
  // By the hash of their addresses, which hold for one generation of the loaded binaries.
  std::unordered_map<uint64_t, FrameId> stacks_;
  uint64_t generation_ = 0;
};

}  // namespace gputape::native
