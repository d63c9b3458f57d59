#include "common/settings.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gputape {
namespace {

// In the order of Traced, with those that are on by default first.
constexpr std::array<std::string_view, 9> kTraceNames = {
    "kernel", "memcpy", "memset", "api", "sync", "overhead", "nvtx", "api-all", "alloc"};
constexpr Traced kFirstOffByDefault = Traced::ApiAll;

int64_t duration_from(std::string_view text, int64_t least) {
  const int64_t value = parse_duration(text);
  if (value < least) throw std::invalid_argument("expected at least " + duration_text(least));
  return value;
}

uint64_t size_from(std::string_view text, uint64_t least) {
  const uint64_t value = parse_size(text);
  if (value < least) throw std::invalid_argument("expected at least " + size_text(least));
  return value;
}

bool parse_switch(std::string_view text) {
  if (text == "1" || text == "true" || text == "yes" || text == "on") return true;
  if (text == "0" || text == "false" || text == "no" || text == "off") return false;
  throw std::invalid_argument("expected 1 or 0");
}

std::string local_path(std::string_view text) {
  if (text.find("://") != std::string_view::npos) {
    throw std::invalid_argument("expected a local folder; --on-segment can upload each segment");
  }
  return std::string(text);
}

using Value = std::string_view;

constexpr std::array<Option, 11> kOptions = {{
    {"output", "FOLDER", "Where to record (default: gputape-JOBID, or gputape-DATE-TIME-PID)",
     [](Settings& settings, Value value) { settings.output = local_path(value); }},
    {"trace", "LIST",
     "What to record, or +name and -name to change the default. On: kernel, memcpy, memset, api, "
     "sync, overhead, nvtx. Off: api-all, alloc",
     [](Settings& settings, Value value) { settings.trace = TraceSet::parse(value); }},
    {"cupti", "PATH", "The libcupti.so to use, or its folder, unless the job has loaded one",
     [](Settings& settings, Value value) { settings.cupti = value; }},
    {"flush-interval", "DURATION", "How often records are written (default: 1s)",
     [](Settings& settings, Value value) {
       settings.flush_interval = duration_from(value, kMillisecond);
     }},
    {"memory-limit", "SIZE", "Memory for records that wait for the disk (default: 64MB)",
     [](Settings& settings, Value value) { settings.memory_limit = size_from(value, 4'000'000); }},
    {"segment-size", "SIZE", "When to start a new segment file (default: 64MB)",
     [](Settings& settings, Value value) { settings.segment_size = size_from(value, 1'000); }},
    {"keep-size", "SIZE",
     "Delete a process's oldest segments beyond this (default: 10GB; 0: never)",
     [](Settings& settings, Value value) { settings.keep_size = parse_size(value); }},
    {"keep-time", "DURATION", "Delete segments older than this (default: never)",
     [](Settings& settings, Value value) { settings.keep_time = parse_duration(value); }},
    {"keep-free", "SIZE", "Stop when the disk has less free (default: 5% of it, at most 2GB)",
     [](Settings& settings, Value value) { settings.keep_free = parse_size(value); }},
    {"on-segment", "CMD", "Run CMD, untraced, with the path of each finished segment appended",
     [](Settings& settings, Value value) { settings.on_segment = value; }},
    {"quiet", "", "Print only warnings",
     [](Settings& settings, Value value) { settings.quiet = parse_switch(value); }},
}};

}  // namespace

TraceSet TraceSet::defaults() {
  TraceSet set;
  set.bits_ = bit(kFirstOffByDefault) - 1;
  return set;
}

TraceSet TraceSet::parse(std::string_view list) {
  uint32_t named = 0;
  uint32_t added = 0;
  uint32_t removed = 0;
  while (!list.empty()) {
    std::string_view name = list.substr(0, list.find_first_of(", "));
    list.remove_prefix(std::min(list.size(), name.size() + 1));
    if (name.empty()) continue;
    uint32_t& group = name[0] == '+' ? added : name[0] == '-' ? removed : named;
    if (&group != &named) name.remove_prefix(1);
    const auto* found = std::ranges::find(kTraceNames, name);
    if (found == kTraceNames.end()) {
      TraceSet all;
      all.bits_ = UINT32_MAX;
      throw std::invalid_argument("'" + std::string(name) + "' is not one of " + all.names());
    }
    group |= bit(static_cast<Traced>(found - kTraceNames.begin()));
  }
  TraceSet set;
  set.bits_ = ((named != 0 ? named : defaults().bits_) | added) & ~removed;
  if (set.has(Traced::ApiAll)) set.bits_ |= bit(Traced::Api);
  return set;
}

bool TraceSet::needs_cupti() const {
  return std::ranges::any_of(std::array{Traced::Kernel, Traced::Memcpy, Traced::Memset, Traced::Api,
                                        Traced::Sync, Traced::Overhead, Traced::Alloc},
                             [&](Traced what) { return has(what); });
}

std::string TraceSet::names() const {
  std::string list;
  for (size_t index = 0; index < kTraceNames.size(); ++index) {
    if (!has(static_cast<Traced>(index))) continue;
    if (!list.empty()) list += ',';
    list += kTraceNames[index];
  }
  return list;
}

std::string Option::variable() const {
  std::string text = "GPUTAPE_";
  for (const char letter : name)
    text += letter == '-' ? '_' : static_cast<char>(letter - 'a' + 'A');
  return text;
}

std::span<const Option> options() { return kOptions; }

}  // namespace gputape
