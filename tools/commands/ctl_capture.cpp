#include "tools/commands/ctl_capture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>
#include <utility>

#include "common/clock.hpp"
#include "tools/control/requests.hpp"
#include "tools/terminal/messages.hpp"

namespace gputape::control {
namespace {

constexpr int kAttempts = 6;
constexpr int64_t kFirstLead = 50 * kMillisecond;
constexpr int64_t kLivenessInterval = 5 * kSecond;

volatile std::sig_atomic_t interruption = 0;

// So that a capture that nobody waits for is called off.
class CatchInterruptions {
 public:
  CatchInterruptions() {
    for (auto& [signal, before] : before_) {
      before = std::signal(signal, [](int caught) { interruption = caught; });
      if (before == SIG_IGN) std::signal(signal, SIG_IGN);
    }
  }
  CatchInterruptions(const CatchInterruptions&) = delete;
  CatchInterruptions& operator=(const CatchInterruptions&) = delete;
  ~CatchInterruptions() {
    for (const auto& [signal, before] : before_) std::signal(signal, before);
  }

 private:
  std::array<std::pair<int, void (*)(int)>, 3> before_{
      {{SIGINT, nullptr}, {SIGTERM, nullptr}, {SIGHUP, nullptr}}};
};

const Target* first_with(const std::vector<Target>& targets, std::string_view result) {
  const auto found = std::ranges::find_if(targets, [&](const Target& target) {
    return target.reply && target.reply->text("result") == result;
  });
  return found == targets.end() ? nullptr : &*found;
}

// Launchers and data loaders have no steps, and are left out if others have.
void keep_those_with_steps(std::vector<Target>& targets) {
  const auto has_none = [](const Target& target) { return target.reply->has("no_steps"); };
  if (std::ranges::all_of(targets, has_none)) {
    throw std::runtime_error(
        fmt::format("steps cannot be captured in {}: {}; capture a --duration, or run the job with "
                    "--step-on RANGE",
                    targets.front().label, targets.front().reply->text("no_steps")));
  }
  for (const Target& target : targets) {
    if (has_none(target))
      tell(fmt::format("note: {} is left out: {}", target.label, target.reply->text("no_steps")));
  }
  std::erase_if(targets, has_none);
}

// The first that no process will have begun `lead` from now.
uint64_t first_safe_step(const std::vector<Target>& targets, int64_t lead) {
  uint64_t first = 0;
  for (const Target& target : targets) {
    const uint64_t duration = target.reply ? target.reply->number("step_ns") : 0;
    if (target.reply)
      first = std::max(first,
                       target.reply->number("next_step") + (duration == 0 ? 0 : lead / duration));
  }
  return first;
}

void call_off(std::vector<Target> targets, const std::string& id, int64_t timeout) {
  std::erase_if(targets, [](const Target& target) {
    return !target.reply || target.reply->text("result") != "ok";
  });
  ask(targets, Message().set("command", "cancel").set("capture", id), timeout);
  // They are busy until they have said that it is over.
  for (const Target& target : targets)
    wait_for(timeout, [&] { return !target.reply || take_reply(target, id); });
}

void start(std::vector<Target>& targets, Capture& plan, bool next_steps, int64_t timeout) {
  const Capture asked = plan;
  for (int attempt = 0;; ++attempt) {
    plan = asked;
    plan.id = new_id();
    const uint64_t safe = first_safe_step(targets, kFirstLead << (2 * attempt));
    if (next_steps) plan.steps = plan.steps->moved_to(safe);
    plan.slip_to(safe);
    ask(targets, request_for(plan), timeout);
    const Target* busy = first_with(targets, "busy");
    const Target* refused = first_with(targets, "refused");
    const Target* missed = first_with(targets, "missed");
    if (busy == nullptr && refused == nullptr && missed == nullptr) return;

    call_off(targets, plan.id, timeout);
    if (busy != nullptr)
      throw std::runtime_error(
          busy->label +
          " is busy with another capture; wait for it, or end it with gputape ctl FOLDER stop");
    if (refused != nullptr)
      throw std::runtime_error(refused->label + " refuses: " + refused->reply->text("reason"));
    if ((!next_steps && plan.round_up == 0) || attempt + 1 == kAttempts) {
      throw std::runtime_error(
          fmt::format("step {} has begun: {} is in step {}; ask for later ones or a --count, or "
                      "use convert --steps if they were recorded",
                      plan.steps->first, missed->label, missed->reply->number("step")));
    }
  }
}

void wait_until_done(std::vector<Target>& targets, const std::string& id, int64_t timeout) {
  std::vector<Target> busy = std::exchange(targets, {});
  for (int64_t next_check = monotonic_now() + kLivenessInterval; !busy.empty();) {
    if (interruption != 0) {
      call_off(busy, id, timeout);
      throw std::runtime_error("the capture is called off");
    }
    // One that is killed on another host shows only by its silence.
    if (monotonic_now() >= next_check) {
      ask(busy, Message().set("command", "status"), timeout);
      next_check = monotonic_now() + kLivenessInterval;
    }
    std::erase_if(busy, [&](const Target& target) {
      const bool is_lost = !target.reply || target.has_ended();
      std::optional<Message> done = take_reply(target, id);
      if (!done && !is_lost) return false;
      targets.emplace_back(target).reply = std::move(done);
      return true;
    });
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

bool keep_those_that_answered(std::vector<Target>& targets) {
  size_t silent = 0;
  for (const Target& target : targets) {
    if (target.reply || target.has_ended()) continue;
    ++silent;
    tell(
        fmt::format("warning: {} on {} did not answer; it may be stopped or killed, or see the "
                    "folder late (--timeout)",
                    target.label, target.host));
  }
  std::erase_if(targets, [](const Target& target) { return !target.reply; });
  if (targets.empty())
    throw std::runtime_error(silent != 0 ? "no process answered"
                                         : "the job has ended; use gputape convert");
  return silent == 0;
}

bool capture(std::vector<Target>& targets, Capture& plan, bool next_steps, int64_t timeout) {
  if (plan.steps) keep_those_with_steps(targets);
  const CatchInterruptions catching;
  start(targets, plan, next_steps, timeout);
  const bool have_all_answered = keep_those_that_answered(targets);
  tell(fmt::format("capturing {}",
                   plan.steps ? "steps " + plan.steps->text() : duration_text(plan.duration)));
  wait_until_done(targets, plan.id, timeout);
  return have_all_answered;
}

}  // namespace gputape::control
