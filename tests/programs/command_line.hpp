// Programs with named scenarios: `program SCENARIO [WORD...]`.
#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

[[noreturn]] inline void fail(const std::string& message, int status = 1) {
  std::fprintf(stderr, "%s\n", message.c_str());
  _exit(status);
}

// The words after the scenario's name.
class Words {
 public:
  Words(char** first, char** last) : words_(first, last) {}

  uint64_t number(size_t index, uint64_t fallback) const {
    if (index >= words_.size()) return fallback;
    char* end = nullptr;
    const uint64_t value = std::strtoull(words_[index], &end, 10);
    if (end == words_[index] || *end != '\0')
      fail(std::string(words_[index]) + ": not a number", 2);
    return value;
  }

  std::string_view choice(size_t index, std::initializer_list<std::string_view> choices) const {
    std::string message = "expected one of:";
    for (const std::string_view choice : choices) {
      if (index < words_.size() && choice == words_[index]) return choice;
      message.append(" ").append(choice);
    }
    fail(message, 2);
  }

 private:
  std::vector<char*> words_;
};

struct Scenario {
  std::string_view name;
  int (*run)(const Words& words);
};

inline int run_scenario(int argc, char** argv, std::initializer_list<Scenario> scenarios) {
  // Output must survive a crash, and must not be repeated by a forked child.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::string usage = std::string("usage: ") + argv[0] + " SCENARIO [WORD...]\nscenarios:";
  for (const Scenario& scenario : scenarios) {
    if (argc > 1 && scenario.name == argv[1]) return scenario.run(Words(argv + 2, argv + argc));
    usage.append(" ").append(scenario.name);
  }
  fail(usage, 2);
}
