#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace gputape {

// Buffered output. A subclass says where the bytes go.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  // Room for `size` bytes. Give the end of what was written there to commit().
  char* reserve(size_t size) {
    if (buffer_.size() - used_ < size) [[unlikely]] {
      flush();
      if (buffer_.size() < size) buffer_.resize(size);
    }
    return buffer_.data() + used_;
  }
  void commit(const char* end) { used_ = end - buffer_.data(); }

  void write(std::string_view bytes) { commit(copy(bytes, reserve(bytes.size()))); }

  static char* copy(std::string_view bytes, char* out) {
    if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
    return out + bytes.size();
  }

  void flush() {
    consume(buffer_, used_);
    flushed_ += used_;
    used_ = 0;
  }

  // Before any compression.
  [[nodiscard]] uint64_t size() const { return flushed_ + used_; }

 protected:
  void release_buffer() { buffer_ = std::vector<char>(); }

 private:
  // Fits the second-level cache, from which the kernel or the compressor then reads.
  static constexpr size_t kBufferSize = size_t{256} << 10;

  // It may keep the buffer, and leave another in its place.
  virtual void consume(std::vector<char>& buffer, size_t used) = 0;

  std::vector<char> buffer_ = std::vector<char>(kBufferSize);
  size_t used_ = 0;
  uint64_t flushed_ = 0;
};

}  // namespace gputape
