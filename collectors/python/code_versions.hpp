#pragma once

#include "collectors/python/api.hpp"

namespace gputape::python {

// Tells apart code objects that have had the same address.
class CodeVersions {
 public:
  CodeVersions(const Api& api, const Layout& layout);

  [[nodiscard]] uint32_t of(const Object* code) const {
    return offset_ != 0 ? field_at<uint32_t>(code, offset_) : times_freed_before(code);
  }

 private:
  static uint32_t times_freed_before(const Object* code);

  size_t offset_;
};

}  // namespace gputape::python
