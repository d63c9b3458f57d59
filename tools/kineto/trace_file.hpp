#pragma once

#include <zlib.h>

#include <string>

#include "tools/kineto/byte_source.hpp"

namespace gputape::kineto {

// A file or pipe, plain or gzip. Its content decides which, not its name.
class TraceFile : public ByteSource {
 public:
  // Throws BadTrace.
  explicit TraceFile(const std::string& path);
  ~TraceFile() override;

  size_t read(char* bytes, size_t capacity) override;

  // Reads what is left, and so throws if the gzip data is damaged. The checksum comes last, so
  // damage may first show as nonsense in the text.
  void verify_checksum();

 private:
  gzFile file_;
};

}  // namespace gputape::kineto
