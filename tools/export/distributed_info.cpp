#include "tools/export/distributed_info.hpp"

#include <algorithm>
#include <map>

#include "tools/model/collective.hpp"
#include "tools/recording/stored_args.hpp"

namespace gputape {
namespace {

// The key leads the file, so it comes from a sample: the first blocks, in which groups are made,
// and as many again from all over the run.
constexpr size_t kSampledBlocks = 8;
constexpr size_t kMostGroups = 1024;
constexpr uint64_t kMostRanksListed = 16384;

Members config_of(const Collective& use) {
  Members config = {{"pg_name", use.group}};
  if (!use.description.empty()) config.push_back({"pg_desc", use.description});
  if (!use.size) return config;
  config.push_back({"pg_size", *use.size});
  List ranks;
  for (const uint64_t rank : use.listed_ranks()) ranks.emplace_back(rank);
  if (ranks.empty() && use.is_world && *use.size <= kMostRanksListed) {
    for (uint64_t rank = 0; rank < *use.size; ++rank) ranks.emplace_back(rank);
  }
  if (ranks.size() == *use.size) config.push_back({"ranks", std::move(ranks)});
  return config;
}

class Evidence {
 public:
  explicit Evidence(uint64_t world_size) : world_size_(world_size) {}

  void add(const Range& range) {
    has_nccl_ = has_nccl_ || range.name.view.starts_with("nccl:");
    has_gloo_ = has_gloo_ || range.name.view.starts_with("gloo:");
    if (!Collective::may_be_in(range.args.view)) return;
    has_nccl_ = has_nccl_ || range.domain.view == "NCCL";
    Members args;
    add_stored_args(range.args.view, args);
    auto use = Collective::in(args);
    if (!use || use->group.empty() || groups_.size() == kMostGroups) return;
    if (use->is_world && use->size) world_size_ = *use->size;
    std::shared_ptr<const Collective>& known = groups_[use->group];
    // A wait names its group, and may lack the rest.
    if (known && (use->size.value_or(0) == 0 || known->ranks.size() > use->ranks.size())) return;
    known = std::move(use);
  }

  [[nodiscard]] Members with_rank(int64_t rank) const {
    Members info;
    if (has_nccl_ || has_gloo_) info.push_back({"backend", has_nccl_ ? "nccl" : "gloo"});
    info.push_back({"rank", rank});
    if (world_size_ != 0) info.push_back({"world_size", world_size_});
    if (groups_.empty()) return info;
    List configs;
    for (const auto& [name, group] : groups_) configs.emplace_back(config_of(*group));
    info.push_back({"pg_count", configs.size()});
    info.push_back({"pg_config", std::move(configs)});
    return info;
  }

 private:
  uint64_t world_size_;
  bool has_nccl_ = false;
  bool has_gloo_ = false;
  std::map<std::string, std::shared_ptr<const Collective>> groups_;
};

}  // namespace

Members distributed_info(const ProcessRecording& process) {
  Evidence evidence(process.info.world_size);
  const size_t blocks = process.is_imported() ? 0 : process.blocks.size();
  for (size_t at = 0; at < blocks; at += at < kSampledBlocks ? 1 : blocks / kSampledBlocks) {
    try {
      process.decode(process.blocks[at])->for_each<Range>([&](const Range& range) {
        evidence.add(range);
      });
    } catch (const segment::DamagedBlock&) {
      continue;  // It is reported when it is drawn.
    }
  }
  return evidence.with_rank(process.info.rank);
}

}  // namespace gputape
