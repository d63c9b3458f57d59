#include "tools/control/requests.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <system_error>
#include <thread>

#include "common/clock.hpp"
#include "common/units.hpp"

namespace gputape::control {
namespace {

std::string stem_of(const Target& target, const std::string& id) {
  return target.folder + kFolder + "/" + id;
}

void send(const Target& target, const std::string& id, const Message& request) {
  require_owner(target.folder);
  const std::string folder = target.folder + kFolder;
  struct stat owner{};
  // What root makes must be the job's to write in.
  const bool is_made = mkdir(folder.c_str(), 0700) == 0 &&
                       stat(target.folder.c_str(), &owner) == 0 &&
                       (geteuid() != 0 || lchown(folder.c_str(), owner.st_uid, owner.st_gid) == 0);
  const int error = is_made || errno == EEXIST
                        ? request.write(stem_of(target, id) + std::string(kRequestSuffix))
                        : errno;
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot write in " + folder);
}

}  // namespace

std::string new_id() {
  std::random_device chance;
  return fmt::format("{}-{:08x}{:08x}", utc_stamp(read_clock(CLOCK_REALTIME)), chance(), chance());
}

std::optional<Message> take_reply(const Target& target, const std::string& id) {
  const std::string path = stem_of(target, id) + std::string(kReplySuffix);
  std::optional<Message> reply = Message::read(path);
  if (reply) unlink(path.c_str());
  return reply;
}

void ask(std::vector<Target>& targets, const Message& request, int64_t timeout) {
  const std::string id = new_id();
  for (Target& target : targets) {
    target.reply.reset();
    if (target.ending.empty()) send(target, id, request);
  }
  const auto is_settled = [&](Target& target) {
    const bool had_ended = !target.reply && target.has_ended();
    if (!target.reply) target.reply = take_reply(target, id);
    return target.reply || had_ended;
  };
  const int64_t deadline = monotonic_now() + timeout;
  while (std::ranges::count_if(targets, is_settled) != std::ssize(targets) &&
         monotonic_now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  // A process that wakes up later must not act on it.
  for (Target& target : targets) {
    if (!target.reply) unlink((stem_of(target, id) + std::string(kRequestSuffix)).c_str());
  }
}

}  // namespace gputape::control
