#include "tools/io/signal_cleanup.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "tools/io/child_process.hpp"

namespace gputape::signal_cleanup {
namespace {

enum class Removal : uint8_t { Whole, IfEmpty };

// Never destroyed, since the thread that cleans up may run during exit().
struct State {
  std::mutex mutex;
  std::map<std::string, Removal, std::greater<>> paths;  // What is in a folder comes before it.
};

std::atomic<bool> owns_signals{true};
sem_t signalled;
std::atomic<int> fatal_signal{0};

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(kShellSignalBase + signal);  // A container's first process does not die of it.
}

void on_signal(int signal) {
  fatal_signal = signal;
  sem_post(&signalled);
}

// Other threads go on making files, until the folder that they make them in has gone.
void clean_up(State& state) {
  while (sem_wait(&signalled) != 0) {
  }
  state.mutex.lock();
  for (const auto& [path, removal] : state.paths) {
    if (removal == Removal::IfEmpty) {
      rmdir(path.c_str());
      continue;
    }
    std::error_code error;
    do {
      std::filesystem::remove_all(path, error);
    } while (error == std::errc::directory_not_empty ||
             error == std::errc::no_such_file_or_directory);
  }
  die_of(fatal_signal);
}

void wait_if_dying() {
  while (fatal_signal != 0) pause();
}

State& state() {
  static State& only = *[] {
    auto* made = new State;
    if (!owns_signals) return made;
    sem_init(&signalled, 0, 0);
    std::thread([made] { clean_up(*made); }).detach();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
      if (std::signal(signal, on_signal) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
    // The write then fails, with a message.
    std::signal(SIGXFSZ, SIG_IGN);
    return made;
  }();
  return only;
}

}  // namespace

void leave_signals_to_host() { owns_signals = false; }

void uninterrupted(const std::function<void()>& publish) {
  thread_local bool is_inside = false;
  if (is_inside) return publish();
  wait_if_dying();
  const std::lock_guard lock(state().mutex);
  is_inside = true;
  try {
    publish();
  } catch (...) {
    is_inside = false;
    throw;
  }
  is_inside = false;
}

void add(const std::string& path) {
  uninterrupted([&] { state().paths[path] = Removal::Whole; });
}

void add_if_empty(const std::string& folder) {
  uninterrupted([&] { state().paths[folder] = Removal::IfEmpty; });
}

void forget(const std::string& path) {
  uninterrupted([&] { state().paths.erase(path); });
}

}  // namespace gputape::signal_cleanup
