// Plays a script's steps to the attached tool, over and over if need be.
#pragma once

#include "tests/simulator/player/script.hpp"

namespace cudasim {

struct PlayOptions {
  uint64_t records = 0;  // 0 plays the script once.
  uint64_t per_second = 0;
  uint64_t jitter_percent = 5;
  uint64_t seed = 1;
};

// Returns how many steps were played, whether or not the tool wanted them.
uint64_t play(const std::vector<Step>& steps, const PlayOptions& options);

}  // namespace cudasim
