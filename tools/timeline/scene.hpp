#pragma once

#include "tools/timeline/canvas.hpp"
#include "tools/timeline/selection.hpp"
#include "tools/timeline/tally.hpp"
#include "tools/timeline/watcher.hpp"

namespace gputape {

// What both sides of one process's timeline work with.
struct Scene {
  const ProcessRecording& process;
  const Selection& selection;
  Canvas& canvas;
  Tally& tally;
  Watcher* watcher;  // May be null.
};

}  // namespace gputape
