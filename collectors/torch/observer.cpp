#include "collectors/torch/observer.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

#include "collectors/torch/layouts.hpp"
#include "common/clock.hpp"
#include "common/forks.hpp"

namespace gputape::torch {
namespace {

std::atomic<Listener*> current_listener{nullptr};
std::atomic<const Library*> current_library{nullptr};
std::atomic<Detail> current_detail{Detail::Annotations};

// Held across fork, so that no child inherits PyTorch's own lock from a change of ours.
std::mutex changes;
std::atomic<bool> is_exiting{false};

// PyTorch carries this from an operator's begin to its end, wherever that is, then deletes it.
struct OpenOp final : Context {
  explicit OpenOp(Listener& listener) : listener(listener) {}

  static void* operator new(size_t size, const void* record) noexcept;
  static void operator delete(void* memory);

  Listener& listener;
  Memo memo;
};

// Spares each operator a malloc and a free. The slots belong to no thread, since a range can
// outlive the one that began it. An operator's record is on the stack, and its address picks the
// slot, so each thread keeps coming back to a few.
struct alignas(64) Slot {
  std::array<std::byte, sizeof(OpenOp)> memory;
  std::atomic<bool> is_taken;
};

constexpr unsigned kSlotBits = 9;
std::array<Slot, size_t{1} << kSlotBits> slots;

void* OpenOp::operator new(size_t size, const void* record) noexcept {
  Slot& slot = slots[reinterpret_cast<uintptr_t>(record) * 0x9e3779b97f4a7c15 >> (64 - kSlotBits)];
  return slot.is_taken.exchange(true, std::memory_order_acquire) ? std::malloc(size) : &slot;
}

void OpenOp::operator delete(void* memory) {
  if (reinterpret_cast<uintptr_t>(memory) - reinterpret_cast<uintptr_t>(&slots) < sizeof slots) {
    static_cast<Slot*>(memory)->is_taken.store(false, std::memory_order_release);
  } else {
    std::free(memory);
  }
}

std::unique_ptr<Context> on_start(const void* record) {
  Listener* const listener = current_listener.load(std::memory_order_acquire);
  if (listener == nullptr) return nullptr;
  std::unique_ptr<OpenOp> open(new (record) OpenOp(*listener));
  const Op op(*current_library.load(std::memory_order_relaxed), record);
  if (open == nullptr || !listener->begin(op, open->memo)) return nullptr;
  return open;
}

void on_end(const void* record, Context* context) {
  if (context == nullptr) return;
  const auto& open = static_cast<const OpenOp&>(*context);
  open.listener.end(Op(*current_library.load(std::memory_order_relaxed), record), open.memo);
}

class UnreportedOp final : public Context {
 public:
  UnreportedOp(const Library& library, Listener& listener, const char* name)
      : name_(name), op_(library, record_.data(), name_.c_str()), listener_(listener) {
    constexpr int64_t kNoSequence = -1;
    std::memcpy(&record_[library.layout.record.sequence], &kNoSequence, sizeof kNoSequence);
    wants_end_ = listener.begin(op_, memo_);
  }
  UnreportedOp(const UnreportedOp&) = delete;
  UnreportedOp& operator=(const UnreportedOp&) = delete;
  ~UnreportedOp() override {
    if (wants_end_) listener_.end(op_, memo_);
  }

 private:
  static_assert(std::ranges::all_of(kLayouts, [](auto& at) { return at.record.size <= 512; }));

  // Zeros read as a plain operator with no inputs.
  alignas(8) std::array<char, 512> record_{};
  const std::string name_;
  const Op op_;
  Listener& listener_;
  Memo memo_;
  bool wants_end_ = false;
};

// Called after the layout check has made PyTorch construct its list of observers, so that the exit
// handler runs before that list is destroyed.
void watch_fork_and_exit() {
  static std::atomic<bool> is_watching{false};
  if (is_watching.exchange(true)) return;
  static constinit ForkHandler changes_across_fork(changes);
  changes_across_fork.install();
  const int failed = std::atexit([] {
    // A signal handler may call exit() while its own thread holds the lock for a fork.
    is_exiting = true;
    if (wait_for(kSecond, [] { return changes.try_lock(); })) changes.unlock();
  });
  if (failed != 0) throw std::bad_alloc();
}

}  // namespace

std::unique_ptr<Context> begin_unreported_op(const char* name) {
  Listener* const listener = current_listener.load(std::memory_order_acquire);
  if (listener == nullptr || current_detail == Detail::Annotations) return nullptr;
  return std::make_unique<UnreportedOp>(*current_library, *listener, name);
}

Observer::Attached Observer::attach(Listener& listener) {
  auto [library, problem] = find_library();
  if (library == nullptr) return {nullptr, std::move(problem)};
  watch_fork_and_exit();
  Attached attached{std::unique_ptr<Observer>(new Observer(*library)), {}};
  // An annotation has an input or two at most, so this callback never needs to change.
  const Callback callback(library->layout, on_start, on_end, Callback::Scopes::Annotations,
                          library->types != nullptr);
  const std::lock_guard lock(changes);
  if (is_exiting) return {};
  if (current_listener != nullptr) return {nullptr, "PyTorch is already being observed"};
  current_library = library;
  current_detail = Detail::Annotations;
  attached.observer->annotations_handle_ = library->add_global_callback(callback);
  current_listener = &listener;
  return attached;
}

const std::string& Observer::set_detail(Detail detail) {
  const std::string& problem =
      detail == Detail::Inputs ? library_.problem_with_inputs : library_.problem;
  if (library_.types == nullptr) detail = std::min(detail, Detail::Operators);
  const Callback callback(library_.layout, on_start, on_end, Callback::Scopes::Operators,
                          detail == Detail::Inputs);
  const std::lock_guard lock(changes);
  if (is_exiting || current_detail.exchange(detail) == detail) return problem;
  if (operators_handle_ != 0) library_.remove_callback(std::exchange(operators_handle_, 0));
  if (detail != Detail::Annotations) operators_handle_ = library_.add_global_callback(callback);
  return problem;
}

Observer::~Observer() {
  if (annotations_handle_ == 0) return;
  const std::lock_guard lock(changes);
  current_listener = nullptr;
  for (const uint64_t handle : {operators_handle_, annotations_handle_}) {
    if (handle != 0 && !is_exiting) library_.remove_callback(handle);
  }
}

}  // namespace gputape::torch
