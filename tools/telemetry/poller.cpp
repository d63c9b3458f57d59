#include "tools/telemetry/poller.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "common/clock.hpp"
#include "common/telemetry_link.hpp"
#include "tools/telemetry/nvml_gpu.hpp"

namespace gputape::telemetry {
namespace {

// Each call takes a lock of the driver's that launches need too. At 40 Hz that is reported to
// stall them.
constexpr int64_t kPeriod = 250 * kMillisecond;
constexpr int kLookIntervalMs = 50;
constexpr int64_t kFirstClientTimeout = 2 * kSecond;
constexpr int64_t kLongestSilence = 10 * kSecond;
// A flood of one error must not hide another.
constexpr size_t kMostErrorsOfAKind = 100;

struct Client {
  Socket socket;
  std::string folder{};
  std::multimap<std::string, uint32_t> devices{};  // By UUID. MIG instances share one.
  int64_t awaited_until = INT64_MAX;
  std::map<std::pair<GpuError::Kind, uint32_t>, size_t> errors{};
  bool is_runner = false;
};

// Only the threads for the GPUs call NVML, and never with the lock, so one that is stuck holds up
// nothing.
class Poller {
 public:
  explicit Poller(Socket listener) : listener_(std::move(listener)) {}

  void serve() {
    const int64_t began = monotonic_now();
    for (bool is_needed = true; is_needed;) {
      std::vector<pollfd> files = {{listener_.file(), POLLIN, 0}};
      for (const Client& client : clients_) files.push_back({client.socket.file(), POLLIN, 0});
      poll(files.data(), files.size(), kLookIntervalMs);
      const std::scoped_lock lock(mutex_);
      for (Socket socket = listener_.accept(); socket.is_open(); socket = listener_.accept())
        clients_.push_back({std::move(socket)});
      for (Client& client : clients_) hear(client);
      const int64_t now = monotonic_now();
      forget_the_gone(now);
      for (const auto& [uuid, time] : answered_at_) {
        if (now - time > kLongestSilence && is_watched(uuid))
          note(has_noted_gap_,
               "telemetry has a gap: NVML does not answer; see whether nvidia-smi works");
      }
      is_needed = !clients_.empty() || (answered_at_.empty() && now - began < kFirstClientTimeout);
    }
    listener_.close();
  }

 private:
  void hear(Client& client) {
    while (const std::optional<Message> message = client.socket.receive(0)) {
      const std::string text = message->text.data();
      if (message->kind == Message::Kind::Folder) {
        client.folder = text;
      } else if (message->kind == Message::Kind::Watch) {
        client.devices.emplace(text, message->device);
        if (answered_at_.emplace(text, monotonic_now()).second)
          std::thread([this, text] { watch(text); }).detach();
      } else {
        client.is_runner = true;
      }
    }
    if (!client.socket.is_open())
      client.awaited_until = std::min(client.awaited_until, monotonic_now() + kLinger);
  }

  void forget_the_gone(int64_t now) {
    const auto is_gone = [](const Client& client) { return !client.socket.is_open(); };
    const bool awaits_errors = listening_gpus_ != 0;
    std::erase_if(clients_, [&](const Client& client) {
      return is_gone(client) && (!awaits_errors || now >= client.awaited_until);
    });
    if (std::ranges::none_of(clients_, is_gone))
      std::erase_if(clients_, [](const Client& client) { return client.is_runner; });
  }

  [[nodiscard]] bool is_watched(const std::string& uuid) const {
    return std::ranges::any_of(clients_,
                               [&](const Client& client) { return client.devices.contains(uuid); });
  }

  // The user hears of it once, from one process.
  void note(bool& has_noted, const std::string& text) {
    for (const Client& client : clients_) {
      if (!has_noted && !client.is_runner)
        has_noted = client.socket.send(Message::with_text(Message::Kind::Note, text));
    }
  }

  void for_each_watcher(const std::string& uuid, const auto& use) {
    const std::scoped_lock lock(mutex_);
    answered_at_[uuid] = monotonic_now();
    for (Client& client : clients_) {
      for (auto [entry, end] = client.devices.equal_range(uuid); entry != end; ++entry)
        use(client, entry->second);
    }
  }

  [[noreturn]] void poll_for_good(const std::string& uuid, NvmlGpu& gpu) {
    while (true) {
      Message reading{Message::Kind::Reading, 0, monotonic_now(), gpu.read()};
      for_each_watcher(uuid, [&](const Client& client, uint32_t device) {
        reading.device = device;
        client.socket.send(reading);
      });
      const int64_t next = monotonic_now() + kPeriod;
      for (int64_t left = kPeriod; left > 0; left = next - monotonic_now()) {
        std::optional<GpuError> error = gpu.await_error(left);
        if (!error) continue;
        error->time = read_clock(CLOCK_REALTIME);
        for_each_watcher(uuid, [&](Client& client, uint32_t device) {
          error->device = device;
          if (++client.errors[{error->kind, error->xid}] <= kMostErrorsOfAKind)
            note_gpu_error(client.folder, *error);
        });
      }
    }
  }

  void watch(const std::string& uuid) {
    try {
      NvmlGpu gpu(uuid);
      {
        const std::scoped_lock lock(mutex_);
        gpu.reports_errors() ? void(++listening_gpus_)
                             : note(has_noted_no_events_,
                                    "XID errors are not recorded: NVML gives no events here; look "
                                    "for them in the kernel log");
      }
      poll_for_good(uuid, gpu);
    } catch (const std::exception& error) {
      const std::scoped_lock lock(mutex_);
      answered_at_[uuid] = INT64_MAX;  // A GPU that is given up is not silent.
      note(has_noted_lack_, std::string("telemetry is not recorded: ") + error.what() +
                                ", or leave it out with --trace -telemetry");
    }
  }

  Socket listener_;
  std::mutex mutex_;
  std::list<Client> clients_;                   // Only serve() adds and removes them.
  std::map<std::string, int64_t> answered_at_;  // By UUID.
  size_t listening_gpus_ = 0;
  bool has_noted_no_events_ = false;
  bool has_noted_lack_ = false;
  bool has_noted_gap_ = false;
};

}  // namespace

// No destructor may run, since threads are still in NVML.
void become_poller(const std::string& address) {
  Socket listener = Socket::listen_at(address);
  if (!listener.is_open()) _exit(0);
  Poller poller(std::move(listener));
  poller.serve();
  _exit(0);
}

void await_last_errors(const std::string& run_folder) {
  Socket poller = Socket::connect_to(address_for(run_folder));
  if (poller.send({Message::Kind::JobFailed})) poller.receive(2 * kLinger);
}

}  // namespace gputape::telemetry
