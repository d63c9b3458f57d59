#pragma once

// How `gputape ctl` talks to a job: it puts ID.request in the `control` folder of each process,
// which takes it away and answers with ID.reply. Files need no daemon or port, cross hosts and
// containers, and are closed to other users by the folder's mode.

#include <map>
#include <optional>
#include <string>

#include "common/capture.hpp"

namespace gputape::control {

constexpr const char* kFolder = "/control";
constexpr std::string_view kRequestSuffix = ".request";
constexpr std::string_view kReplySuffix = ".reply";

// Lines of KEY=VALUE. A reader ignores keys that it does not know.
class Message {
 public:
  // Nothing unless it is a regular file.
  static std::optional<Message> read(const std::string& path);
  // It appears whole or not at all. Gives 0 or an errno.
  [[nodiscard]] int write(const std::string& path) const;

  Message& set(const std::string& key, std::string value);
  Message& set(const std::string& key, uint64_t number) { return set(key, std::to_string(number)); }
  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  // Empty, or 0, if it is absent. number() throws std::invalid_argument.
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] uint64_t number(const std::string& key) const;

 private:
  std::map<std::string, std::string> values_;
};

// Without the log file, which is for `ctl` to write.
Message request_for(const Capture& capture);
// Throws std::invalid_argument.
Capture capture_in(const Message& request);

}  // namespace gputape::control
