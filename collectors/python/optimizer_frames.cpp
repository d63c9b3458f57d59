#include "collectors/python/optimizer_frames.hpp"

namespace gputape::python {
namespace {

// Among the innermost `depth` frames.
const Object* receiver_of(const CheckedFrames& frames, std::string_view function, int depth) {
  if (frames.verdict() != CheckedFrames::Verdict::Sound) return nullptr;
  const Object* found = nullptr;
  frames.for_each([&](const RawFrame& raw) {
    if (frames.name_of(raw.code) == function &&
        frames.file_of(raw.code).ends_with("optim/optimizer.py"))
      found = frames.receiver(raw);
    return found == nullptr && --depth > 0;
  });
  return found;
}

}  // namespace

const Object* optimizer_around_range(const CheckedFrames& frames) {
  constexpr int kFramesOfRecordFunction = 4;
  return receiver_of(frames, "wrapper", kFramesOfRecordFunction + 1);
}

// PyTorch's own optimizers break the graph on both sides of step(), in this function.
const Object* optimizer_around_region(const CheckedFrames& frames) {
  return receiver_of(frames, "_use_grad", 1);
}

const Object* optimizer_further_out(const CheckedFrames& frames) {
  constexpr int kFramesAboveFusedOperator = 12;
  return receiver_of(frames, "_use_grad", kFramesAboveFusedOperator);
}

}  // namespace gputape::python
