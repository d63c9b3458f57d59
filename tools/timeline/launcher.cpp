#include "tools/timeline/launcher.hpp"

#include <algorithm>

#include "tools/timeline/stored_args.hpp"

namespace gputape {
namespace {

constexpr std::string_view kCollectiveName = "Collective name";

std::optional<uint64_t> count_at(const Members& args, std::string_view key) {
  if (const auto* count = find_arg<uint64_t>(args, key)) return *count;
  const auto* number = find_arg<int64_t>(args, key);
  return number != nullptr && *number >= 0 ? std::optional<uint64_t>(*number) : std::nullopt;
}

}  // namespace

std::shared_ptr<const Operator> Operator::named(std::string_view name) {
  return std::make_shared<Operator>(Operator{std::string(name), {{{"operator", name}}, {}}});
}

Site::Site(std::string module_path, std::string file_and_line)
    : module(std::move(module_path)), line(std::move(file_and_line)) {
  if (!module.empty()) place.args.push_back({"module", module});
  if (!line.empty()) place.args.push_back({"line", line});
}

bool Collective::may_be_in(std::string_view json) {
  return json.find(kCollectiveName) != std::string_view::npos;
}

std::shared_ptr<const Collective> Collective::in(const Members& args) {
  const auto* name = find_arg<std::string>(args, kCollectiveName);
  if (name == nullptr) return nullptr;
  const auto text_at = [&](std::string_view key) {
    const auto* text = find_arg<std::string>(args, key);
    return text != nullptr ? *text : std::string();
  };
  auto collective = std::make_shared<Collective>(Collective{*name,
                                                            text_at("Process Group Name"),
                                                            count_at(args, "Seq"),
                                                            text_at("Process Group Ranks"),
                                                            {}});
  const auto keys = {"Collective name",
                     "In msg nelems",
                     "Out msg nelems",
                     "Group size",
                     "dtype",
                     "In split size",
                     "Out split size",
                     "Process Group Name",
                     "Process Group Description",
                     "Process Group Ranks",
                     "Src Rank",
                     "Dst Rank",
                     "Seq"};
  std::ranges::copy_if(
      args, std::back_inserter(collective->details.args),
      [&](const Member& member) { return std::ranges::find(keys, member.key) != keys.end(); });
  return collective;
}

void Launcher::describe(Slice& slice, bool with_collective) const {
  if (is_stored) return;
  if (op) slice.add(op->details);
  if (site) slice.add(site->place);
  // Other work has them on its call.
  if (site && is_node) slice.add(site->stacks);
  if (collective && with_collective) slice.add(collective->details);
  slice.add(node_details);
}

}  // namespace gputape
