#include "tests/unit/catch.hpp"
#include "tests/unit/recording_builder.hpp"
#include "tools/model/join.hpp"

namespace gputape::testing {
namespace {

constexpr const char* kOfNccl =
    R"({"Collective name":"AllReduce","Group size":2,"NCCL communicator":"0xab","NCCL bytes":64,)"
    R"("NCCL call":9})";

struct KernelsCollectives final : EventSink {
  void on_work(const WorkEvent& work) override {
    if (work.collective != nullptr) found.push_back(*work.collective);
  }

  std::vector<Collective> found;
};

std::vector<Collective> collectives_in(RecordingBuilder& builder) {
  builder.seal();
  KernelsCollectives kernels;
  join(Recording::open({builder.segment()}), {},
       [&](const ProcessRecording& /*process*/) -> EventSink& { return kernels; });
  return std::move(kernels.found);
}

// Those of a kernel launched within NCCL's range, and of one launched after that has ended.
std::vector<Collective> launched_by_pytorch(const char* of_pytorch) {
  RecordingBuilder builder;
  Range op = range_at(100, 200, "record_param_comms");
  op.category = kOperatorCategory;
  op.args = of_pytorch;
  builder.add(op);
  Range call = range_at(110, 150, "ncclAllReduce");
  call.domain = "NCCL";
  call.args = kOfNccl;
  builder.add(call);
  builder.add(launch_at(120, 130, 1));
  builder.add(launch_at(160, 170, 2));
  builder.add(kernel_at(300, 310, 1));
  builder.add(kernel_at(320, 330, 2));
  std::vector<Collective> found = collectives_in(builder);
  REQUIRE(found.size() == 2);
  return found;
}

std::vector<std::string> keys_of(const Collective& collective) {
  std::vector<std::string> keys;
  keys.reserve(collective.args.size());
  for (const Member& member : collective.args) keys.push_back(member.key);
  return keys;
}

TEST_CASE("the default group is known by its description, or by its name where it has none") {
  const auto is_world = [](const char* group, const char* description) {
    return Collective::in({{"Collective name", std::string("allreduce")},
                           {"Process Group Name", std::string(group)},
                           {"Process Group Description", std::string(description)}})
        ->is_world;
  };
  CHECK(is_world("0", "default_pg"));
  CHECK(is_world("0", ""));
  CHECK(!is_world("1", ""));
  CHECK(!is_world("0", "mesh_dp"));
}

TEST_CASE("a wait does not tell the size of its group") {
  const std::string name = GENERATE("wait", "allreduce");
  const auto collective = Collective::in({{"Collective name", name}, {"Group size", uint64_t{1}}});
  CHECK(collective->size.has_value() == (name != "wait"));
}

TEST_CASE("a list of ranks counts only if it is whole") {
  Collective collective;
  collective.ranks = "[0, 2, 14]";
  CHECK(collective.listed_ranks() == std::vector<uint64_t>{0, 2, 14});
  collective.ranks = GENERATE("[0, 1, ..., 63]", "[]", "");
  CHECK(collective.listed_ranks().empty());
}

TEST_CASE("NCCL's args are added to PyTorch's, and replace none") {
  const auto found = launched_by_pytorch(
      R"({"Collective name":"allreduce","Group size":4,"Process Group Name":"0","Seq":3})");
  const Collective& both = found[0];
  CHECK(keys_of(both) == std::vector<std::string>{"Collective name", "Group size",
                                                  "Process Group Name", "Seq", "NCCL communicator",
                                                  "NCCL bytes", "NCCL call"});
  CHECK(both.name == "allreduce");
  CHECK(both.size == 4U);
  CHECK(both.sequence == 3U);
  CHECK(both.call == 9U);
  CHECK(both.group_name() == "0");
  CHECK(keys_of(found[1]).back() == "Seq");
}

TEST_CASE("a batch is point-to-point unless NCCL has numbered a collective in it") {
  const auto found =
      launched_by_pytorch(R"({"Collective name":"coalesced","Process Group Name":"0","Seq":3})");
  CHECK(!found[0].is_point_to_point);
  CHECK(!found[0].sequence);
  CHECK(found[1].is_point_to_point);
}

TEST_CASE("a graph node has what both said at its capture, but for the number") {
  RecordingBuilder builder;
  builder.add(Frame{1, 0, FrameKind::Operator, "record_param_comms",
                    R"({"Collective name":"allreduce","Process Group Name":"0","Seq":3})"});
  builder.add(Frame{2, 1, FrameKind::Range, "ncclAllReduce",
                    R"({"Collective name":"AllReduce","NCCL communicator":"0xab"})"});
  Kernel kernel = kernel_at(300, 310, 1);
  kernel.origin.scope = 2;
  builder.add(kernel);
  const auto found = collectives_in(builder);
  REQUIRE(found.size() == 1);
  CHECK(found[0].name == "allreduce");
  CHECK(keys_of(found[0]) ==
        std::vector<std::string>{"Collective name", "Process Group Name", "NCCL communicator"});
}

}  // namespace
}  // namespace gputape::testing
