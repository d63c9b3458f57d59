#pragma once

// Tries a layout on objects that libtorch builds for the purpose, in memory with room to spare.
// No pointer is followed before the plain numbers around it have been found in their places, and
// no observer, such as the user's profiler, is called.

#include <dlfcn.h>

#include "collectors/torch/library.hpp"

namespace gputape::torch {

class Symbols {
 public:
  explicit Symbols(void* handle) : handle_(handle) {}

  template <class Pointer>
  bool find(Pointer& pointer, const char* name) const {
    pointer = reinterpret_cast<Pointer>(dlsym(handle_, name));
    return pointer != nullptr;
  }

 private:
  void* handle_;
};

// Each fills in its part of the library. It gives null, or the name of what does not match.
const char* bind_records(const Symbols& symbols, Library& library);
const char* bind_inputs(const Symbols& symbols, Library& library);
const char* bind_collectives(const Symbols& symbols, Library& library);

}  // namespace gputape::torch
