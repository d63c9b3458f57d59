#pragma once

// The calling thread's Python frames, read without the GIL. That is safe because the thread is in
// our code: its frames stand still, and keep their code objects alive.

#include <string>

#include "collectors/python/api.hpp"

namespace gputape::python {

struct RawFrame {
  const void* frame;
  const Object* code;
  int32_t instruction;  // In units of two bytes.
};

class RawFrames {
 public:
  RawFrames(const Api& api, const Layout& layout) : api_(api), at_(layout) {}

  [[nodiscard]] const Layout& layout() const { return at_; }

  // From the innermost outwards, while `visit` gives true.
  void for_each(auto visit) const {
    for (const void* frame = innermost(); frame != nullptr;
         frame = field_at<const void*>(frame, at_.frame.outer)) {
      if (RawFrame raw{}; read(frame, raw) && !visit(raw)) return;
    }
  }

  [[nodiscard]] std::string name_of(const Object* code) const {
    return text_at(code, at_.code.name);
  }
  [[nodiscard]] std::string file_of(const Object* code) const {
    return text_at(code, at_.code.file);
  }
  [[nodiscard]] uint64_t line_of(const RawFrame& raw) const;
  [[nodiscard]] Object* first_argument(const RawFrame& raw) const {
    return untagged(raw.frame, at_.frame.locals);
  }

  // `self`, in a function that takes either that or *args first.
  [[nodiscard]] Object* receiver(const RawFrame& raw) const;

 protected:
  // 3.14 keeps flags in the low bits.
  static Object* untagged(const void* object, size_t offset) {
    return reinterpret_cast<Object*>(field_at<uintptr_t>(object, offset) & ~uintptr_t{7});
  }

  [[nodiscard]] const void* innermost() const;
  bool read(const void* frame, RawFrame& raw) const {
    raw.frame = frame;
    if (at_.frame.owner == 0) {
      raw.code = untagged(frame, at_.frame.code);
      raw.instruction = field_at<int32_t>(frame, at_.frame.instruction);
      return true;
    }
    const auto owner = field_at<uint8_t>(frame, at_.frame.owner);
    if (owner >= at_.frame.first_shim_owner) return false;
    raw.code = untagged(frame, at_.frame.code);
    if (raw.code == nullptr || type_of(raw.code) != api_.code_type) return false;
    const char* const instructions = reinterpret_cast<const char*>(raw.code) + at_.code.size;
    raw.instruction = static_cast<int32_t>(
        (field_at<const char*>(frame, at_.frame.instruction) - instructions) / 2);
    // Python hides a frame that has not reached its first traceable instruction.
    return owner == at_.frame.generator_owner ||
           raw.instruction >= field_at<int32_t>(raw.code, at_.code.first_traceable);
  }
  [[nodiscard]] std::string text_at(const Object* code, size_t offset) const;

  const Api& api_;
  const Layout& at_;
};

}  // namespace gputape::python
