#include "tools/analysis/cause_signs.hpp"

#include <array>

#include "common/split.hpp"
#include "tools/model/frame_text.hpp"

namespace gputape {
namespace {

struct RangeSign {
  std::string_view part;
  Cause cause;
};

constexpr auto kRangeSigns = std::to_array<RangeSign>({
    {"enumerate(DataLoader)", Cause::DataLoader},
    {"enumerate(DataPipe)", Cause::DataLoader},
    {"train_dataloader_next", Cause::DataLoader},  // Lightning's.
    {"Python GC", Cause::GarbageCollection},
    {"(dynamo_timed)", Cause::Compile},
    {"XlaCompile", Cause::Compile},
    {"gloo:", Cause::OtherRank},
    {"c10d::barrier", Cause::OtherRank},
    {"c10d::monitored_barrier", Cause::OtherRank},
});

struct FrameSign {
  std::string_view file;      // A part of its path.
  std::string_view function;  // The start of its name.
  Cause cause;
};

constexpr auto kFrameSigns = std::to_array<FrameSign>({
    {"utils/data/dataloader.py", "", Cause::DataLoader},
    {"accelerate/data_loader.py", "__iter__", Cause::DataLoader},
    {"torchdata/", "__next__", Cause::DataLoader},
    {"_dynamo/convert_frame.py", "", Cause::Compile},
    {"_inductor/compile_fx.py", "", Cause::Compile},
    {"triton/compiler/", "compile", Cause::Compile},
    {"triton/runtime/autotuner.py", "_bench", Cause::Compile},
    {"jax/_src/compiler.py", "", Cause::Compile},
    {"torch/serialization.py", "save", Cause::Checkpoint},
    {"distributed/checkpoint/state_dict_saver.py", "", Cause::Checkpoint},
    {"safetensors/", "save", Cause::Checkpoint},
    {"transformers/trainer.py", "_save_checkpoint", Cause::Checkpoint},
    {"transformers/modeling_utils.py", "save_pretrained", Cause::Checkpoint},
    {"trainer/trainer.py", "save_checkpoint", Cause::Checkpoint},  // Lightning's.
    {"deepspeed/runtime/engine.py", "save_checkpoint", Cause::Checkpoint},
    {"distributed/distributed_c10d.py", "barrier", Cause::OtherRank},
    {"distributed/distributed_c10d.py", "monitored_barrier", Cause::OtherRank},
});

}  // namespace

std::optional<Cause> cause_in_range(std::string_view name) {
  for (const auto& [part, cause] : kRangeSigns) {
    if (name.find(part) != std::string_view::npos) return cause;
  }
  return std::nullopt;
}

std::optional<Cause> cause_in_frames(std::string_view frames) {
  std::optional<Cause> outermost;
  for (const std::string_view text : split(frames, ";")) {
    const std::optional<FrameText> frame = FrameText::parse(text);
    if (!frame) continue;
    // From Python 3.11 a function's name may begin with its class.
    std::string_view function = frame->function;
    function.remove_prefix(function.rfind('.') + 1);
    for (const FrameSign& sign : kFrameSigns) {
      if (function.starts_with(sign.function) &&
          frame->file.find(sign.file) != std::string_view::npos)
        outermost = sign.cause;
    }
  }
  return outermost;
}

}  // namespace gputape
