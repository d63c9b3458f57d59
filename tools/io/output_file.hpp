#pragma once

#include <memory>
#include <string>

#include "writers/trace/byte_stream.hpp"

namespace gputape {

class WriteBehind;

// A file that appears under its name only when it is whole. After an error or a signal nothing is
// left of it. "-" is standard output. Every call throws std::system_error if it cannot write.
class OutputFile final : public ByteStream {
 public:
  OutputFile(std::string path, bool gzip);
  ~OutputFile() override;

  void close();
  void publish();

  [[nodiscard]] const std::string& path() const { return path_; }
  // Once it is closed.
  [[nodiscard]] uint64_t size_on_disk() const { return written_; }

 private:
  struct Gzip;

  void consume(std::vector<char>& buffer, size_t used) override;
  void store(std::string_view bytes);
  void compress(std::string_view bytes, bool is_end);
  void write_out(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;          // Where its links lead.
  std::string temporary_path_;  // Empty if the bytes go straight to their place.
  int file_ = -1;
  std::unique_ptr<Gzip> gzip_;
  uint64_t written_ = 0;
  std::unique_ptr<WriteBehind> write_behind_;  // Only for a large file, with a core to spare.
};

void write_whole_file(const std::string& path, std::string_view text);

}  // namespace gputape
