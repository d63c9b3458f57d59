#include "tools/commands/input_options.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "common/split.hpp"
#include "tools/commands/errors.hpp"

namespace gputape {
namespace {

// "0,2,4:8", or as schedulers write it, "0-3".
std::vector<StepRange> parse_ranks(std::string_view list) {
  std::vector<StepRange> ranks;
  for (const std::string_view item : split(list)) {
    try {
      const size_t dash = item.find('-');
      ranks.push_back(dash == std::string_view::npos
                          ? StepRange::parse(item)
                          : StepRange{parse_count(item.substr(0, dash)),
                                      parse_count(item.substr(dash + 1)) + 1});
      if (ranks.back().first >= ranks.back().end) throw std::invalid_argument("it is empty");
    } catch (const std::invalid_argument&) {
      throw UsageError(
          fmt::format("--rank {}: expected ranks, such as 0,2 or 4:8 for 4 to 7", list));
    }
  }
  return ranks;
}

}  // namespace

std::vector<Argument> InputOptions::filter_arguments() {
  const Argument::OnValue set_label = [this](const std::string& text) { label = text; };
  return {{"--steps", "A:B", &steps, "Only what steps A to B-1 launched"},
          {"--time", "A:B", &time,
           "Only this stretch, from the start of the run; -30s: is the last 30 seconds"},
          {"--rank", "LIST", &ranks, "Only these ranks, as in 0,2 or 4:8"},
          {"--label", "TEXT", set_label, "Only the steps with this label"},
          {"--step-on", "RANGE", &step_on,
           "Take each range of this name for a step, or each such mark for the end of one; a last "
           "* matches any text"},
          attempt.argument("Of a job that was restarted in this folder (default: last)")};
}

std::vector<Argument> InputOptions::arguments() {
  const Argument recording{"RECORDING", "", &paths, kInputsHelp, kRequired};
  const Argument of_capture{"--capture", "ID", &capture, "Only the capture with this id, from ctl"};
  return std::vector{recording} + filter_arguments() + std::vector{of_capture};
}

std::vector<std::pair<std::string_view, std::string*>> InputOptions::texts() {
  return {{"time", &time},       {"steps", &steps},          {"ranks", &ranks},
          {"capture", &capture}, {"attempt", &attempt.text}, {"communication", &communication},
          {"step_on", &step_on}, {"process", &process}};
}

std::vector<std::string> InputOptions::words() {
  std::vector<std::string> all;
  all.reserve(paths.size());
  for (const std::string& path : paths) all.push_back("path=" + path);
  if (label) all.push_back("label=" + *label);
  for (const auto& [name, text] : texts()) {
    if (!text->empty()) all.push_back(fmt::format("{}={}", name, *text));
  }
  return all;
}

void InputOptions::take_word(std::string_view word) {
  const std::string_view key = word.substr(0, word.find('='));
  const std::string_view value = word.substr(key.size() + 1);
  if (key == "path") paths.emplace_back(value);
  if (key == "label") label = value;
  for (const auto& [name, text] : texts()) {
    if (name == key) *text = value;
  }
}

InputRequest InputOptions::parse() const {
  InputRequest request{paths, TimeRange::parse(time), parse_ranks(ranks), ranks};
  try {
    if (!steps.empty()) request.filter.steps = StepRange::parse(steps);
  } catch (const std::invalid_argument& error) {
    throw UsageError(fmt::format("--steps {}: {}", steps, error.what()));
  }
  request.filter.label = label;
  request.attempt = attempt;
  request.step_on = step_on;
  request.process = process;
  for (const std::string_view part : split(communication)) {
    if (!part.empty()) request.filter.communication.emplace_back(part);
  }
  if (!capture.empty()) request.filter.capture = capture;
  return request;
}

}  // namespace gputape
