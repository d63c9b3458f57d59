#include "writers/segment/segment_writer.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "common/clock.hpp"

namespace gputape::segment {
namespace {

constexpr mode_t kPrivateFile = 0600;

uint64_t random_id() {
  // Kept if a sandbox refuses getrandom.
  auto id = static_cast<uint64_t>(read_clock(CLOCK_REALTIME)) << 22 ^ getpid();
  [[maybe_unused]] const ssize_t got = getrandom(&id, sizeof id, GRND_NONBLOCK);
  return id;
}

}  // namespace

SegmentWriter::SegmentWriter(std::string process_folder, Options options)
    : folder_(std::move(process_folder)), options_(std::move(options)), process_(random_id()) {}

void SegmentWriter::write_facts(SealedBlock facts) {
  facts_ = std::move(facts);
  begin_bytes();
  add_framed(facts_, kFactsBlock);
  append(bytes_);
}

void SegmentWriter::write_data(SealedBlock block) {
  begin_bytes();
  if (size_ == 0 && !facts_.compressed.empty()) add_framed(facts_, kFactsBlock);
  add_framed(block, 0);
  // Counted even if the write fails, so that later blocks show what is missing.
  ++sequence_;
  records_ += block.header.records;
  append(bytes_);
}

void SegmentWriter::finish_segment() {
  if (kept_file_ >= 0) close(std::exchange(kept_file_, -1));
  if (size_ != 0) ++segment_;
  size_ = 0;
}

std::string SegmentWriter::segment_path() const {
  constexpr size_t kDigits = 6;
  std::string number = std::to_string(segment_);
  if (number.size() < kDigits) number.insert(0, kDigits - number.size(), '0');
  return folder_ + "/" + number + std::string(kFileExtension);
}

void SegmentWriter::begin_bytes() {
  bytes_.clear();
  if (size_ == 0) bytes_ += file_header_bytes();
}

void SegmentWriter::add_framed(SealedBlock& block, uint16_t flags) {
  block.header.flags |= flags | flags_;
  block.header.process = process_;
  block.header.sequence = sequence_;
  block.header.records_before = records_;
  bytes_.append(block_header_bytes(block.header)).append(block.compressed);
}

// By its path if that can be done, so that a folder which has been deleted is noticed.
int SegmentWriter::open_segment() {
  const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | (size_ == 0 ? O_CREAT : 0);
  const int file = open(segment_path().c_str(), flags, kPrivateFile);
  if (file < 0) return errno == EACCES || errno == EMFILE || errno == ENFILE ? kept_file_ : -1;
  if (options_.keeps_file_open && kept_file_ < 0) kept_file_ = fcntl(file, F_DUPFD_CLOEXEC, 0);
  return file;
}

int SegmentWriter::try_to_append(std::string_view bytes) {
  const int file = open_segment();
  if (file < 0) return errno;
  int error = 0;
  for (std::string_view rest = bytes; error == 0 && !rest.empty();) {
    const ssize_t written = write(file, rest.data(), rest.size());
    if (written >= 0) rest.remove_prefix(written);
    if (written < 0 && errno != EINTR) error = errno;
  }
  // NFS reports a full disk or quota only here.
  if (file != kept_file_ && close(file) != 0 && error == 0 && errno != EINTR) error = errno;
  if (error == 0) {
    size_ += bytes.size();
  } else if (size_ == 0) {
    finish_segment();
    unlink(segment_path().c_str());
  } else {
    // If this fails too, readers skip the part as damage.
    [[maybe_unused]] const int failed = truncate(segment_path().c_str(), static_cast<off_t>(size_));
  }
  return error;
}

void SegmentWriter::append(std::string_view bytes) {
  for (int failures = 0; const int error = try_to_append(bytes); ++failures) {
    if (!options_.should_retry || !options_.should_retry(error, failures))
      throw std::system_error(error, std::generic_category(), "cannot write " + segment_path());
  }
}

}  // namespace gputape::segment
