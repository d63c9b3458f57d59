#include "tools/kineto/trace_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

namespace gputape::kineto {
namespace {

constexpr unsigned kBufferSize = 64 * 1024;

gzFile open_file(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw BadTrace(fmt::format("is a folder; name the traces in it, as in {}",
                               (std::filesystem::path(path) / "*.json*").string()));
  }
  gzFile file = gzopen(path.c_str(), "rbe");
  if (file == nullptr) {
    throw BadTrace(fmt::format("cannot be opened: {}; check the path and its permissions",
                               std::generic_category().message(errno)));
  }
  gzbuffer(file, kBufferSize);
  return file;
}

}  // namespace

TraceFile::TraceFile(const std::string& path) : file_(open_file(path)) {}

TraceFile::~TraceFile() { gzclose(file_); }

size_t TraceFile::read(char* bytes, size_t capacity) {
  const int count = gzread(file_, bytes, static_cast<unsigned>(capacity));
  if (count > 0) return count;
  const int system_error = errno;
  int error = Z_OK;
  gzerror(file_, &error);
  switch (error) {
    case Z_OK:
      return 0;
    case Z_ERRNO:
      throw BadTrace("cannot be read: " + std::generic_category().message(system_error));
    case Z_MEM_ERROR:
      throw std::bad_alloc();
    case Z_BUF_ERROR:
      throw BadTrace(fmt::format(
          "is cut short: its gzip data stops after {} bytes of text; copy or export it again",
          gztell(file_)));
    default:
      throw BadTrace(fmt::format(
          "has damaged gzip data, noticed after {} bytes of text; copy or export it again",
          gztell(file_)));
  }
}

void TraceFile::verify_checksum() {
  if (gzdirect(file_) != 0) return;
  std::vector<char> bytes(kBufferSize);
  while (read(bytes.data(), bytes.size()) != 0) {
  }
}

}  // namespace gputape::kineto
