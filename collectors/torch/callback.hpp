#pragma once

#include <array>
#include <memory>

#include "collectors/torch/layout.hpp"

namespace gputape::torch {

// What an observer hears of. Each includes those before it, and costs the job more.
enum class Detail : uint8_t { Annotations, Operators, Inputs };

// at::ObserverContext. PyTorch deletes it through the virtual destructor.
struct Context {
  virtual ~Context() = default;
};

// An at::RecordFunctionCallback with room to spare. It is passed by value, on the stack, where the
// callee does not see the excess.
class Callback {
 public:
  using Start = std::unique_ptr<Context> (*)(const void* record);
  using End = void (*)(const void* record, Context* context);

  enum class Scopes : uint8_t { Annotations, Operators, All };

  Callback(const Layout& layout, Start start, End end, Scopes scopes, bool needs_inputs) {
    set(layout.callback.start, start);
    set(layout.callback.end, end);
    set(layout.callback.sampling, 1.0);
    if (scopes != Scopes::Annotations)
      std::memset(&bytes_[layout.callback.scopes], 1, layout.callback.scope_count);
    set(layout.callback.scopes + layout.record.user_scope, scopes != Scopes::Operators);
    set(layout.callback.needs_inputs, needs_inputs);
  }

  // For the layout check: every word is `word`, but that of the sampling probability.
  Callback(const Layout& layout, uint64_t word, uint64_t sampling) {
    for (size_t offset = 0; offset < bytes_.size(); offset += sizeof word) set(offset, word);
    set(layout.callback.sampling, sampling);
  }

 private:
  void set(size_t offset, auto value) {
    std::memcpy(&bytes_[offset], static_cast<const void*>(&value), sizeof value);
  }

  alignas(8) std::array<char, 128> bytes_{};
};

}  // namespace gputape::torch
