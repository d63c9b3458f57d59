#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace gpu_check {

// One line of JSON on standard output. Each is written at once and whole, so that a probe that
// forks, hangs or crashes still leaves what it saw.
class Event {
 public:
  explicit Event(std::string_view type) {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    add("type", type)
        .add("seen_by", gettid())
        .add("seen_at", std::chrono::nanoseconds(now).count());
  }

  Event& add(std::string_view key, int64_t number) { return add_json(key, std::to_string(number)); }

  Event& add(std::string_view key, std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text) quoted += c < ' ' || c > '~' || c == '"' || c == '\\' ? '?' : c;
    return add_json(key, quoted + '"');
  }

  void write() const {
    const std::string line = text_ + "}\n";
    if (::write(STDOUT_FILENO, line.data(), line.size()) < 0) _exit(1);
  }

 private:
  Event& add_json(std::string_view key, const std::string& value) {
    text_.append(text_.empty() ? "{\"" : ",\"").append(key).append("\":").append(value);
    return *this;
  }

  std::string text_;
};

}  // namespace gpu_check
