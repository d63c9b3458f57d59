// The scenarios of the program `scenarios`. ../simulator/README.md lists their words and counts.
#pragma once

#include "tests/programs/command_line.hpp"

// gpu_work.cpp
int basic(const Words& words);
int launches(const Words& words);
int streams(const Words& words);
int graph(const Words& words);
int peer(const Words& words);
int reset(const Words& words);
int profiler(const Words& words);

// threads.cpp
int threads(const Words& words);
int crowd(const Words& words);
int nvtx(const Words& words);

// obey.cpp
int obey(const Words& words);

// life_cycle.cpp
int child(const Words& words);
int idle(const Words& words);
int end(const Words& words);
int busy(const Words& words);
