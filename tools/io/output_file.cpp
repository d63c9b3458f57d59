#include "tools/io/output_file.hpp"

#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <random>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "tools/io/parallel.hpp"
#include "tools/io/signal_cleanup.hpp"
#include "tools/io/write_behind.hpp"

namespace gputape {

namespace {

std::string without_links(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(path, error); ++links)
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  return path;
}

bool is_standard_output(const std::string& path) {
  std::error_code error;
  return path == "-" || std::filesystem::equivalent(path, "/proc/self/fd/1", error);
}

}  // namespace

struct OutputFile::Gzip {
  Gzip() {
    isal_deflate_init(&stream);
    stream.gzip_flag = IGZIP_GZIP;
    stream.level = 1;
    stream.level_buf = workspace.data();
    stream.level_buf_size = workspace.size();
  }

  isal_zstream stream{};
  std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> workspace{};
  std::array<uint8_t, size_t{256} << 10> out{};
};

OutputFile::OutputFile(std::string path, bool gzip)
    : path_(std::move(path)), gzip_(gzip ? std::make_unique<Gzip>() : nullptr) {
  struct stat status{};
  if (is_standard_output(path_)) {
    file_ = dup(STDOUT_FILENO);
  } else if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    // A pipe or a device must not be replaced.
    file_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    target_ = without_links(path_);
    // Not by the pid, which a container has again after a kill has left such a file.
    temporary_path_ = target_ + ".partial-" + std::to_string(std::random_device()());
    signal_cleanup::uninterrupted([&] {
      signal_cleanup::add(temporary_path_);
      file_ = ::open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    });
  }
  if (file_ < 0) fail();
}

OutputFile::~OutputFile() {
  write_behind_.reset();
  if (file_ >= 0) ::close(file_);
  if (temporary_path_.empty()) return;
  unlink(temporary_path_.c_str());
  signal_cleanup::forget(temporary_path_);
}

void OutputFile::fail() const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          "cannot write " + (path_ == "-" ? "to standard output" : path_));
}

// The kernel takes about as long to store a trace as we take to make it.
void OutputFile::consume(std::vector<char>& buffer, size_t used) {
  constexpr uint64_t kBytesWorthAThread = 1'000'000;
  const bool becomes_large = size() - used < kBytesWorthAThread && size() >= kBytesWorthAThread;
  try {
    if (becomes_large && threads_for(2, 2) == 2)
      write_behind_ =
          std::make_unique<WriteBehind>([this](std::string_view bytes) { store(bytes); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): this thread then writes.
  }
  write_behind_ ? write_behind_->take(buffer, used) : store({buffer.data(), used});
}

void OutputFile::store(std::string_view bytes) {
  gzip_ ? compress(bytes, false) : write_out(bytes);
}

void OutputFile::compress(std::string_view bytes, bool is_end) {
  isal_zstream& stream = gzip_->stream;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uint32_t>(bytes.size());
  stream.end_of_stream = is_end ? 1 : 0;
  while (is_end ? stream.internal_state.state != ZSTATE_END : stream.avail_in != 0) {
    stream.next_out = gzip_->out.data();
    stream.avail_out = static_cast<uint32_t>(gzip_->out.size());
    if (isal_deflate(&stream) != COMP_OK) throw std::runtime_error("cannot compress " + path_);
    write_out(
        {reinterpret_cast<const char*>(gzip_->out.data()), gzip_->out.size() - stream.avail_out});
  }
}

void OutputFile::write_out(std::string_view bytes) {
  written_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t done = ::write(file_, bytes.data(), bytes.size());
    if (done < 0 && errno != EINTR) fail();
    bytes.remove_prefix(std::max<ssize_t>(done, 0));
  }
}

void OutputFile::close() {
  flush();
  if (write_behind_) write_behind_->wait_until_written();
  write_behind_.reset();
  if (gzip_) compress("", true);
  gzip_.reset();
  release_buffer();
  if (::close(std::exchange(file_, -1)) != 0) fail();
}

void OutputFile::publish() {
  if (!temporary_path_.empty() && rename(temporary_path_.c_str(), target_.c_str()) != 0) fail();
}

void write_whole_file(const std::string& path, std::string_view text) {
  OutputFile file(path, false);
  file.write(text);
  file.close();
  file.publish();
}

}  // namespace gputape
