#include "inject/recorder/segment_store.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "collectors/core/descriptors.hpp"
#include "common/clock.hpp"
#include "writers/segment/folders.hpp"

namespace gputape {
namespace {

// Only whole segments are deleted, so each is at most this share of what is kept.
constexpr int kSegmentsPerKeptSpan = 4;
// A limit on the size of files must leave room for the block that crosses a segment's end.
uint64_t room_in_a_file() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur / 2;
}

}  // namespace

SegmentStore::SegmentStore(const Settings& settings, LossCounters& losses, Report stop, Report warn)
    : settings_(settings),
      losses_(losses),
      stop_(std::move(stop)),
      warn_(std::move(warn)),
      hook_(settings.on_segment) {}

uint64_t SegmentStore::segment_size(const Settings& settings) {
  const uint64_t size = std::min(settings.segment_size, room_in_a_file());
  return settings.keep_size == 0 ? size : std::min(size, settings.keep_size / kSegmentsPerKeptSpan);
}

std::optional<std::string> SegmentStore::lack_of_space(const std::string& folder,
                                                       uint64_t about_to_write) const {
  struct statvfs disk{};
  // Some FUSE file systems report no size at all.
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  const uint64_t free = disk.f_bavail * disk.f_frsize;
  const uint64_t wanted =
      settings_.keep_free.value_or(default_keep_free(disk.f_blocks * disk.f_frsize));
  if (free >= wanted + 2 * about_to_write) return std::nullopt;
  return "the disk of " + settings_.output + " is nearly full, and its last " + size_text(free) +
         " are left for the job; free some space, record elsewhere, or lower --keep-free";
}

// Descriptors and memory come back, so those are waited for, while the queue before us counts what
// it drops. The disk gets a moment: a full one must be left to the job.
bool SegmentStore::should_retry(int error, int earlier_failures) {
  constexpr int64_t kPause = 100 * kMillisecond;
  constexpr int kTriesOfDisk = 10;
  const bool will_pass = error == EMFILE || error == ENFILE || error == ENOMEM || error == EAGAIN;
  const bool may_pass =
      error == EIO || error == ESTALE || error == ETIMEDOUT || error == ENOSPC || error == EDQUOT;
  if (stopped_ || !(will_pass || (may_pass && earlier_failures < kTriesOfDisk))) return false;
  obstacle_ = error;
  const timespec pause = to_timespec(kPause);
  nanosleep(&pause, nullptr);
  return true;
}

bool SegmentStore::open(const Process& process) {
  const segment::SegmentWriter::Options options{
      use_own_descriptors(), [this](int error, int before) { return should_retry(error, before); }};
  try {
    segment::make_folders(settings_.output);
    if (const auto lack = lack_of_space(settings_.output)) {
      stop_("nothing is recorded: " + *lack);
      return false;
    }
    writer_.emplace(segment::make_process_folder(settings_.output, process.host.view, process.pid,
                                                 process.started + process.wall_offset),
                    options);
    folder_ = writer_->folder();
    has_folder_ = true;
    return true;
  } catch (const std::system_error& error) {
    stop_(std::string("nothing is recorded: ") + error.what() +
          "; choose a writable folder with -o or GPUTAPE_OUTPUT");
    return false;
  }
}

void SegmentStore::write_facts(segment::SealedBlock facts) {
  if (writer_->segment_size() > room_in_a_file()) finish_segment();
  write([&] { writer_->write_facts(std::move(facts)); });
}

void SegmentStore::start_segment_if_due(uint64_t about_to_write) {
  if (!first_data_at_) return;
  const bool too_old = settings_.keep_time != 0 && monotonic_now() - *first_data_at_ >
                                                       settings_.keep_time / kSegmentsPerKeptSpan;
  const bool too_large = writer_->segment_size() + about_to_write > segment_size(settings_);
  // A job that has changed its user can go on only in the segment that is open.
  if ((too_old || too_large) && faccessat(AT_FDCWD, folder_.c_str(), W_OK, AT_EACCESS) == 0)
    finish_segment();
}

void SegmentStore::write_data(segment::SealedBlock block) {
  const uint64_t size = segment::kBlockHeaderSize + block.compressed.size();
  start_segment_if_due(size);
  if (!first_data_at_) first_data_at_ = monotonic_now();
  delete_old_segments(size);
  write([&] { writer_->write_data(std::move(block)); });
  // What is already in memory is still written: the reserve is far larger.
  if (const auto lack = stopped_ ? std::nullopt : lack_of_space(writer_->folder())) {
    stopped_ = true;
    stop_("recording has stopped: " + *lack);
  }
}

void SegmentStore::tend() {
  follow_standard_error();
  use_hook([&] { hook_.tend(); });
}

void SegmentStore::close() {
  finish_segment();
  use_hook([&] { hook_.close(); });
}

void SegmentStore::use_hook(const std::function<void()>& use) {
  try {
    use();
  } catch (const std::system_error& error) {
    warn_("the --on-segment command cannot be started (" + error.code().message() +
          "); check the job's limits, and run it on the segments that are left");
  }
}

void SegmentStore::write(const std::function<void()>& append) {
  try {
    append();
    obstacle_ = 0;
  } catch (const std::system_error& error) {
    obstacle_ = 0;
    // A new file may still take the note that says why the recording ends.
    finish_segment();
    if (std::exchange(stopped_, true)) return;
    stop_(std::string("recording has stopped: ") + error.what() +
          (error.code() == std::errc::file_too_large ? "; raise the job's `ulimit -f`"
                                                     : "; check the disk and its quota"));
  }
}

void SegmentStore::finish_segment() {
  if (writer_->segment_size() == 0) return;
  const Finished segment{writer_->segment_path(), writer_->segment_size(), monotonic_now()};
  writer_->finish_segment();
  first_data_at_.reset();
  if (settings_.keep_size != 0 || settings_.keep_time != 0) {
    finished_.push_back(segment);
    finished_size_ += segment.size;
  }
  use_hook([&] { hook_.add(segment.path); });
}

// One that the --on-segment command has not dealt with stays, unless the disk is nearly full.
void SegmentStore::delete_old_segments(uint64_t about_to_write) {
  const int64_t now = monotonic_now();
  uint64_t total = finished_size_ + writer_->segment_size() + about_to_write;
  for (auto oldest = finished_.begin(); oldest != finished_.end();) {
    const bool too_large = settings_.keep_size != 0 && total > settings_.keep_size;
    const bool too_old = settings_.keep_time != 0 && now - oldest->time > settings_.keep_time;
    if (!too_large && !too_old) return;
    total -= oldest->size;
    const SegmentHook::State state = hook_.state_of(oldest->path);
    if (state != SegmentHook::State::DealtWith) {
      if (is_last_flush_ || !lack_of_space(folder_, about_to_write)) {
        if (state == SegmentHook::State::Waiting) return;
        ++oldest;
        continue;
      }
      hook_.forget(oldest->path);
      losses_.add(LossReason::DeletedBeforeHook, 1);
      warn_(
          "segments are being deleted before the --on-segment command has dealt with them, as the "
          "disk is nearly full; make that command faster, or free some space");
    }
    // It fails if the --on-segment command has moved the file away.
    if (unlink(oldest->path.c_str()) == 0) writer_->note_deleted_segments();
    finished_size_ -= oldest->size;
    oldest = finished_.erase(oldest);
  }
}

}  // namespace gputape
