#include "inject/triggers/dynolog_messages.hpp"

#include <array>
#include <cstring>

namespace gputape::dynolog {
namespace {

constexpr int32_t kActivitiesMask = 2;

struct Header {
  uint64_t size = 0;
  std::array<char, 32> type{'r', 'e', 'q'};
};

void append(std::string& bytes, const auto& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

std::string request(int64_t job, std::span<const int32_t> pids, bool can_take_one) {
  std::string payload;
  append(payload, can_take_one ? kActivitiesMask : 0);
  append(payload, static_cast<int32_t>(pids.size()));
  append(payload, job);
  for (const int32_t pid : pids) append(payload, pid);
  std::string header;
  append(header, Header{payload.size()});
  return header + payload;
}

std::string config_in(const std::string& reply) {
  Header header;
  if (reply.size() < sizeof header) return {};
  std::memcpy(static_cast<void*>(&header), reply.data(), sizeof header);
  const bool is_sound = header.type == Header().type && header.size == reply.size() - sizeof header;
  return is_sound ? reply.substr(sizeof header) : std::string();
}

}  // namespace gputape::dynolog
