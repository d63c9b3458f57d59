// What a process group tells observers about a collective, as torch.profiler's JSON.

#include <tuple>
#include <vector>

#include "collectors/torch/layouts.hpp"
#include "collectors/torch/op.hpp"
#include "common/hex.hpp"

namespace gputape::torch {
namespace {

using Numbers = std::vector<int64_t>;

class ObjectWriter {
 public:
  explicit ObjectWriter(std::string& json) : json_(json) {}

  void add(std::string_view key, int64_t number) {
    add_key(key);
    json_ += std::to_string(number);
  }

  void add(std::string_view key, std::string_view text) {
    add_key(key);
    json_ += '"';
    for (const char& byte : text) {
      if (static_cast<unsigned char>(byte) < 0x20 || byte == '"' || byte == '\\') {
        json_ += "\\u00" + to_hex({&byte, 1});
      } else {
        json_ += byte;
      }
    }
    json_ += '"';
  }

  // As text, and without the middle if it is long, as torch.profiler has it.
  void add(std::string_view key, const Numbers& numbers) {
    constexpr size_t kLongest = 30;
    std::string text = "[";
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (i != 0) text += ", ";
      if (i == kLongest - 1 && numbers.size() > kLongest) {
        text += "..., ";
        i = numbers.size() - 1;
      }
      text += std::to_string(numbers[i]);
    }
    add(key, text + "]");
  }

  void close() { json_ += '}'; }

 private:
  void add_key(std::string_view key) {
    json_.append(is_empty_ ? "{\"" : ",\"").append(key).append("\":");
    is_empty_ = false;
  }

  std::string& json_;
  bool is_empty_ = true;
};

}  // namespace

bool Op::append_collective_json(std::string& json) const {
  if (!is_collective() || library_.debug_info == nullptr) return false;
  const void* const info = library_.debug_info(library_.comms_kind);
  if (info == nullptr) return false;
  const auto& at = library_.layout.comms;
  const auto& name = member_at<std::string>(info, at.name);
  const auto& [group, description] =
      member_at<std::tuple<std::string, std::string>>(info, at.group);
  const auto& ranks = member_at<Numbers>(info, at.ranks);
  const auto type = field_at<uint8_t>(info, at.type);

  ObjectWriter object(json);
  object.add("Collective name", name);
  object.add("In msg nelems", field_at<int64_t>(info, at.in_count));
  object.add("Out msg nelems", field_at<int64_t>(info, at.out_count));
  object.add("Group size", field_at<int>(info, at.group_size));
  if (type < library_.layout.scalar_type_count) object.add("dtype", kScalarTypeNames[type]);
  object.add("In split size", member_at<Numbers>(info, at.in_splits));
  object.add("Out split size", member_at<Numbers>(info, at.out_splits));
  if (!group.empty()) object.add("Process Group Name", group);
  if (!description.empty()) object.add("Process Group Description", description);
  object.add("Process Group Ranks", ranks);
  // For these two the rank is the peer's, within the group.
  const auto peer = static_cast<size_t>(field_at<int>(info, at.rank));
  if (peer < ranks.size() && (name == "send" || name == "recv")) {
    object.add(name == "send" ? "Dst Rank" : "Src Rank", ranks[peer]);
  }
  if (at.sequence != 0 && field_at<int64_t>(info, at.sequence) >= 0) {
    object.add("Seq", field_at<int64_t>(info, at.sequence));
  }
  object.close();
  return true;
}

}  // namespace gputape::torch
