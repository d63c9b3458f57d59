// Forks while another thread is inside dl_iterate_phdr, and has the child load a library.
#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "inject/gputape.h"

namespace {

std::atomic<bool> is_waiting{false};
std::atomic<bool> is_scanning{false};

int linger(dl_phdr_info* /*library*/, size_t /*size*/, void* /*data*/) {
  is_scanning = true;
  usleep(300'000);
  return 1;
}

}  // namespace

extern "C" int dl_iterate_phdr(int (*callback)(dl_phdr_info*, size_t, void*), void* data) {
  const auto real =
      reinterpret_cast<decltype(&dl_iterate_phdr)>(dlsym(RTLD_NEXT, "dl_iterate_phdr"));
  if (is_waiting && syscall(SYS_gettid) != getpid()) real(linger, nullptr);
  return real(callback, data);
}

int main() {
  gputape_step();
  is_waiting = true;
  while (!is_scanning) usleep(1'000);
  is_waiting = false;
  if (fork() == 0) {
    alarm(20);
    _exit(dlopen("libresolv.so.2", RTLD_NOW) != nullptr ? 0 : 1);
  }
  int status = 0;
  wait(&status);
  std::puts(status == 0 ? "loaded" : "not loaded");
}
