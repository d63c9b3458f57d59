#pragma once

#include <string_view>
#include <vector>

#include "writers/timeline_events.hpp"

namespace gputape {

// Adds the members of a JSON object that a record holds as text, except those that `args` has.
// Text that is no such object is kept whole, under "args".
void add_stored_args(std::string_view json, Members& args);

// Null if there is no such member, or it is not of that type.
template <class Content>
const Content* find_arg(const Members& args, std::string_view key) {
  for (const Member& member : args) {
    if (member.key == key) return std::get_if<Content>(&member.value.content);
  }
  return nullptr;
}

// Remembers recent args, since the same shapes come again in every step.
class StoredDetails {
 public:
  // Valid until the next call.
  const Details& of(std::string_view json);

 private:
  std::vector<std::pair<std::string, Details>> recent_;
};

}  // namespace gputape
