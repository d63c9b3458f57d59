#include "tools/model/collective.hpp"

#include <algorithm>

#include "common/split.hpp"
#include "tools/io/decimal.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {
namespace {

constexpr std::string_view kCollectiveName = "Collective name";

std::string text_at(const Members& args, std::string_view key) {
  const auto* text = find_arg<std::string>(args, key);
  return text != nullptr ? *text : std::string();
}

bool describes_collective(const Member& member) {
  const auto of_pytorch = {"Collective name",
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
  return member.key.starts_with("NCCL ") ||
         std::ranges::find(of_pytorch, member.key) != of_pytorch.end();
}

}  // namespace

// PyTorch calls a batch "coalesced", and from 2.16 "batch_op_issue". There a batch, a send and a
// receive all repeat the Seq of the collective before them.
bool is_point_to_point(std::string_view name) {
  const auto names = {"send", "recv", "coalesced", "batch_op_issue", "Send", "Recv", "SendRecv"};
  return std::ranges::find(names, name) != names.end();
}

Communicator Communicator::in(const Members& args) {
  return {text_at(args, "NCCL communicator"), text_at(args, "NCCL parent"),
          count_at(args, "Group size")};
}

bool Collective::may_be_in(std::string_view json) {
  return json.find(kCollectiveName) != std::string_view::npos;
}

std::shared_ptr<const Collective> Collective::in(const Members& args) {
  const auto* name = find_arg<std::string>(args, kCollectiveName);
  if (name == nullptr) return nullptr;
  auto collective = std::make_shared<Collective>();
  collective->name = *name;
  // PyTorch gives 1 for a wait, whatever its group.
  if (*name != "wait") collective->size = count_at(args, "Group size");
  std::ranges::copy_if(args, std::back_inserter(collective->args), describes_collective);

  collective->group = text_at(args, "Process Group Name");
  collective->ranks = text_at(args, "Process Group Ranks");
  collective->peer = count_at(args, *name == "send" ? "Dst Rank" : "Src Rank");
  collective->description = text_at(args, "Process Group Description");
  // PyTorch 2.16 describes no group, and has always named the default one "0".
  collective->is_world = collective->description.empty() ? collective->group == "0"
                                                         : collective->description == "default_pg";
  collective->dtype = text_at(args, "dtype");
  collective->elements_in = count_at(args, "In msg nelems");
  collective->elements_out = count_at(args, "Out msg nelems");

  collective->communicator = text_at(args, "NCCL communicator");
  collective->call = count_at(args, "NCCL call");
  collective->communicator_peer = count_at(args, "NCCL peer");
  collective->bytes = count_at(args, "NCCL bytes");
  collective->is_anonymous = collective->group_name().empty() && collective->bytes;

  if (gputape::is_point_to_point(*name)) {
    // A batch may hold collectives after all, and then NCCL has numbered it.
    collective->is_point_to_point = !collective->call;
  } else {
    collective->sequence = count_at(args, "Seq");
  }
  return collective;
}

std::vector<uint64_t> Collective::listed_ranks() const {
  std::vector<uint64_t> listed;
  for (const std::string_view item : split(ranks, "[, ]")) {
    if (item.empty()) continue;
    const std::optional<uint64_t> rank = parse_unsigned(item);
    if (!rank) return {};
    listed.push_back(*rank);
  }
  return listed;
}

std::shared_ptr<const Collective> Collective::merged(std::shared_ptr<const Collective> of_pytorch,
                                                     std::shared_ptr<const Collective> of_nccl) {
  if (!of_pytorch) return of_nccl;
  if (!of_nccl) return of_pytorch;
  Members args = of_pytorch->args;
  for (const Member& member : of_nccl->args) {
    if (std::ranges::count(args, member.key, &Member::key) == 0) args.push_back(member);
  }
  return in(args);
}

}  // namespace gputape
