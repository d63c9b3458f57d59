#pragma once

#include <string>
#include <string_view>

namespace gputape::nvtx {

// The text behind a domain or string handle. NVTX handles stay valid for the life of the process,
// and in its forked children, so these are never freed and no lock guards them.
struct KeptString {
  std::string text;
  const KeptString* next = nullptr;
};

// Equal texts give the same handle. Null once the kept strings have used up their room.
const KeptString* keep_string(std::string_view text);

}  // namespace gputape::nvtx
