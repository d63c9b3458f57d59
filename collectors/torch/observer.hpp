#pragma once

// Hears of the same operators and ranges as torch.profiler, on all threads, without linking
// libtorch.

#include <array>
#include <memory>
#include <string>
#include <type_traits>

#include "collectors/torch/op.hpp"

namespace gputape::torch {

// What a listener wants to remember from an operator's begin to its end.
class Memo {
 public:
  static constexpr size_t kSize = 96;

  template <class Notes>
  Notes& emplace() {
    static_assert(sizeof(Notes) <= kSize && alignof(Notes) <= 8);
    static_assert(std::is_trivially_destructible_v<Notes>);
    return *new (bytes_.data()) Notes();
  }

  template <class Notes>
  [[nodiscard]] const Notes& get() const {
    return *std::launder(reinterpret_cast<const Notes*>(bytes_.data()));
  }

 private:
  alignas(8) std::array<std::byte, kSize> bytes_;
};

// Lives as long as the process. It is called with or without the GIL, and must not call PyTorch.
class Listener {
 public:
  // Gives whether it wants end().
  virtual bool begin(const Op& op, Memo& memo) noexcept = 0;
  // Comes once for each such begin(), also while an exception unwinds and after the observer is
  // gone, and never otherwise. A range may end out of order, on another thread, in a forked child
  // or, if the job leaks it, not at all.
  virtual void end(const Op& op, const Memo& memo) noexcept = 0;

 protected:
  ~Listener() = default;
};

// An operator that PyTorch tells no observer of. Only our listener hears of it, and without inputs.
// It lasts until what this gives is deleted, which is null if operators are not being observed.
std::unique_ptr<Context> begin_unreported_op(const char* name);

// At most one exists at a time. Any thread may make or destroy it, even from within an operator.
// Another thread may still be entering begin() when the destructor returns. Leak it at exit, when
// PyTorch's own state may be gone.
class Observer {
 public:
  // With neither member set, libtorch is not loaded, and trying again later is cheap.
  struct Attached {
    std::unique_ptr<Observer> observer;
    std::string problem;  // One line with cause and remedy.
  };

  // Until it has found libtorch it takes the loader's lock: hold none that a library's constructor
  // could want, as it does by starting CUDA. The observer hears only of annotations at first.
  static Attached attach(Listener& listener);

  // No annotation is missed meanwhile, though an operator that begins in that moment may be. Gives
  // what it cannot tell of shapes or collectives, with cause and remedy, or nothing.
  const std::string& set_detail(Detail detail);

  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

 private:
  explicit Observer(const Library& library) : library_(library) {}

  const Library& library_;
  uint64_t annotations_handle_ = 0;
  uint64_t operators_handle_ = 0;
};

}  // namespace gputape::torch
