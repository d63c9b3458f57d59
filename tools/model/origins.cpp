#include "tools/model/origins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "common/file_names.hpp"
#include "common/split.hpp"
#include "tools/model/block_cache.hpp"
#include "tools/model/frame_text.hpp"
#include "tools/model/user_files.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {
namespace {

// From the innermost outwards.
void for_each_frame(FrameId id, const LoadedBlock& block, const auto& use) {
  // As deep as the recorder goes, whatever a file says.
  constexpr int kDeepest = 1024;
  constexpr size_t kLongestText = 4096;
  for (int depth = 0; depth < kDeepest; ++depth) {
    const auto found = block.frames.find(id);
    if (id == 0 || found == block.frames.end()) return;
    Frame frame = found->second;
    frame.name = frame.name.view.substr(0, kLongestText);
    frame.file = frame.file.view.substr(0, kLongestText);
    use(frame);
    id = frame.outer < id ? frame.outer : 0;
  }
}

void append_frame(std::string& stack, const std::string& frame) {
  constexpr size_t kLongestStack = 65536;
  if (stack.size() < kLongestStack) stack.append(stack.empty() ? "" : ";").append(frame);
}

std::shared_ptr<const Launcher> launcher_of_node(const Origin& origin, LoadedBlock& block,
                                                 Symbolizer& symbolizer) {
  constexpr size_t kMostRanges = 64;
  auto launcher = std::make_shared<Launcher>();
  launcher->is_node = true;
  launcher->site = site_of(origin, block, symbolizer);
  std::vector<std::string>& ranges = launcher->node_ranges;
  for_each_frame(origin.scope, block, [&](const Frame& frame) {
    if (frame.kind == FrameKind::Range && ranges.size() < kMostRanges)
      ranges.emplace_back(frame.name.view);
    if (frame.kind == FrameKind::Operator) {
      launcher->outermost_op = Operator::named(frame.name.view);
      if (!launcher->op) launcher->op = launcher->outermost_op;
      if (frame.name.view.starts_with("autograd::engine::")) launcher->is_backward = true;
    }
    if (frame.file.view.empty()) return;
    Members args;
    add_stored_args(frame.file.view, args);
    // Every replay would have the number of the capture.
    std::erase_if(args, [](const Member& member) { return member.key == "Seq"; });
    launcher->collective = Collective::merged(Collective::in(args), launcher->collective);
  });
  std::ranges::reverse(ranges);
  return launcher;
}

}  // namespace

std::shared_ptr<const Site> site_of(const Origin& origin, LoadedBlock& block,
                                    Symbolizer& symbolizer) {
  if (origin.python == 0 && origin.module == 0 && origin.native == 0) return nullptr;
  std::shared_ptr<const Site>& known =
      BlockCache::of(block).sites[{origin.python, origin.module, origin.native}];
  if (known) return known;

  std::string module;
  std::string line;
  std::string python;
  std::string native;
  for_each_frame(origin.module, block, [&](const Frame& frame) { module = frame.name.view; });
  for_each_frame(origin.python, block, [&](const Frame& frame) {
    // The outermost "<string>" is the program of `python -c`. PyTorch generates others.
    const bool is_command =
        frame.outer == 0 && frame.file.view == "<string>" && frame.name.view == "<module>";
    if (line.empty() && (is_command || is_users_file(frame.file.view)))
      line = fmt::format("{}:{}", base_name(frame.file.view), frame.line);
    append_frame(python, fmt::format("{}({}): {}", frame.file.view, frame.line, frame.name.view));
  });
  for_each_frame(origin.native, block,
                 [&](const Frame& frame) { append_frame(native, symbolizer.describe(frame)); });
  return known = std::make_shared<Site>(
             Site{std::move(module), std::move(line), std::move(python), std::move(native)});
}

std::shared_ptr<const Site> site_of_stack(std::string_view stack) {
  auto site = std::make_shared<Site>(Site{{}, {}, std::string(stack)});
  const std::vector<std::string_view> frames = split(stack, ";");
  for (const std::string_view& text : frames) {
    const std::optional<FrameText> frame = FrameText::parse(text);
    if (!frame) continue;
    const bool is_command = &text == &frames.back() && frame->file == "<string>";
    if (!is_command && !is_users_file(frame->file)) continue;
    site->line = frame->place();
    site->function = frame->function;
    break;
  }
  return site;
}

std::shared_ptr<const Launcher> own_launcher_of(const GpuWork& work, LoadedBlock& block,
                                                Symbolizer& symbolizer) {
  if (work.origin != Origin()) return launcher_of_node(work.origin, block, symbolizer);
  if (work.args.view.empty()) return nullptr;
  Members args;
  add_stored_args(work.args.view, args);
  auto launcher = std::make_shared<Launcher>();
  launcher->is_stored = true;
  launcher->collective = Collective::in(args);
  const auto* op = find_arg<std::string>(args, "operator");
  const auto* module = find_arg<std::string>(args, "module");
  const auto* line = find_arg<std::string>(args, "line");
  if (op != nullptr) launcher->outermost_op = launcher->op = Operator::named(*op);
  if (module != nullptr || line != nullptr)
    launcher->site = std::make_shared<Site>(
        Site{module != nullptr ? *module : "", line != nullptr ? *line : ""});
  const auto* is_inferred = find_arg<bool>(args, "inferred");
  launcher->is_inferred = is_inferred != nullptr && *is_inferred;
  launcher->is_whole = launcher->op || launcher->site;
  return launcher->is_whole || launcher->collective ? launcher : nullptr;
}

}  // namespace gputape
