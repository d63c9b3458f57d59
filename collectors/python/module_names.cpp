#include "collectors/python/module_names.hpp"

#include <algorithm>

#include "collectors/core/job_thread.hpp"
#include "common/clock.hpp"
#include "common/forks.hpp"

namespace gputape::python {
namespace {

constexpr const char* kHooks = "_forward_hooks";
constexpr size_t kMostProvisional = 1024;
constexpr size_t kMostModules = 200'000;
// A search stops the job for about 100 ms, and some jobs make a new loss module in every step.
constexpr uint32_t kSearchesWithoutRest = 4;
constexpr int64_t kRestPerSearchTime = 100;

// Python's callbacks have no place for it, and in a forked child it is the parent's.
std::atomic<ModuleNames*> current{nullptr};

std::string_view class_name(const Object* module) {
  return field_at<const char*>(type_of(module), kNameOfType);
}

}  // namespace

ModuleNames::ModuleNames(const Api& api, FrameTable& frames,
                         std::function<std::vector<Object*>()> on_stack)
    : api_(api), frames_(frames), walk_(api, std::move(on_stack)) {
  static constinit ForkHandler forget_parents([] { current = nullptr; });
  forget_parents.install();
  current = this;
}

FrameId ModuleNames::frame_of(const Object* module) {
  std::unique_lock lock(mutex_);
  if (const auto known = entries_.find(module); known != entries_.end()) {
    Entry& entry = known->second;
    if (entry.frame == 0) entry.frame = frames_.add(0, FrameKind::Module, entry.path);
    return entry.frame;
  }
  if (provisional_ == kMostProvisional || monotonic_now() < next_search_)
    return frames_.add(0, FrameKind::Module, class_name(module));

  const FrameId frame = frames_.add_provisional(FrameKind::Module, class_name(module));
  entries_[module].frame = frame;
  ++provisional_;
  lock.unlock();
  if (!wants_search_.exchange(true)) {
    call_soon([](void* /*data*/) {
      if (ModuleNames* names = current) guarded([&] { names->name_new_ones(); });
      return 0;
    });
  }
  return frame;
}

void ModuleNames::with_gil(const auto& body) {
  if (api_.is_initialized() == 0 || api_.this_thread_state() == nullptr) return;
  const int state = api_.take_gil();
  // A compiled region ends while its exception is pending, which our calls would destroy.
  if (api_.pending_error() == nullptr) guarded(body);
  api_.release_gil(state);
}

FrameId ModuleNames::frame_if_named(const Object* module) {
  const std::lock_guard lock(mutex_);
  const auto known = entries_.find(module);
  if (known == entries_.end() || known->second.path.empty()) return 0;
  Entry& entry = known->second;
  if (entry.frame == 0) entry.frame = frames_.add(0, FrameKind::Module, entry.path);
  return entry.frame;
}

FrameId ModuleNames::frame_of_replica(Object* module, bool may_take_gil) {
  if (const FrameId frame = frame_if_named(module)) return frame;
  if (may_take_gil) with_gil([&] { name_replica(module); });
  const FrameId frame = frame_if_named(module);
  return frame != 0 ? frame : frames_.add(0, FrameKind::Module, class_name(module));
}

// A replica is a shallow copy, so it has the very same dictionary of hooks as its original.
std::string ModuleNames::path_of_original(Object* replica) {
  const Object* const hooks = walk_.member_of(replica, kHooks);
  const auto original = original_of_hooks_.find(hooks);
  if (original == original_of_hooks_.end()) return {};
  std::string path;
  if (const std::lock_guard lock(mutex_); entries_.contains(original->second))
    path = entries_[original->second].path;
  return !path.empty() && walk_.member_of(original->second, kHooks) == hooks ? path : std::string();
}

void ModuleNames::name_replica(Object* replica) {
  std::string path = path_of_original(replica);
  if (path.empty() && monotonic_now() >= next_search_) {
    wants_search_ = true;
    name_new_ones();
    original_of_hooks_.clear();
    for (const Owned& module : walk_.all_modules())
      original_of_hooks_[walk_.member_of(module.get(), kHooks)] = module.get();
    path = path_of_original(replica);
  }
  keep(replica, path.empty() ? std::string(class_name(replica)) : path);
}

std::string ModuleNames::root_name(Object* root, bool has_children) {
  std::string name(class_name(root));
  const std::lock_guard lock(mutex_);
  if (const auto known = entries_.find(root);
      known != entries_.end() && !known->second.path.empty())
    return known->second.path;
  const uint32_t count = has_children ? ++models_of_class_[name] : 1;
  return count == 1 ? name : name + "#" + std::to_string(count);
}

void ModuleNames::keep(Object* module, std::string path) {
  static constexpr Builtin kOnFreed{"gputape_module_freed", on_freed, Builtin::kTakesOne, nullptr};
  {
    const std::lock_guard lock(mutex_);
    const auto known = entries_.find(module);
    if (known == entries_.end() ? entries_.size() >= kMostModules : !known->second.path.empty())
      return;
  }
  const Owned callback(api_.new_builtin(&kOnFreed, nullptr, nullptr));
  Object* const reference =
      callback.get() == nullptr ? nullptr : api_.new_weak_reference(module, callback.get());
  if (reference == nullptr) return api_.clear_error();
  module_of_reference_[reference] = module;
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[module];
  frames_.rename(entry.frame, path);
  entry.path = std::move(path);
}

// Its address may be another module's next.
Object* ModuleNames::on_freed(Object* /*self*/, Object* reference) {
  const Api& api = *Api::find();
  if (ModuleNames* names = current) {
    if (const auto link = names->module_of_reference_.extract(reference)) {
      api.drop_reference(reference);
      const std::lock_guard lock(names->mutex_);
      names->entries_.erase(link.mapped());
    }
  }
  return api.new_none();
}

void ModuleNames::take_gil_and_name_new_ones() {
  if (wants_search_) with_gil([&] { name_new_ones(); });
}

void ModuleNames::name_new_ones() {
  if (!wants_search_.exchange(false)) return;
  const int64_t began = monotonic_now();
  for (auto& [module, path] :
       walk_.paths_of(walk_.all_modules(), std::bind_front(&ModuleNames::root_name, this)))
    keep(Owned(module).get(), std::move(path));

  const int64_t now = monotonic_now();
  if (++searches_ >= kSearchesWithoutRest) {
    rest_after_search_ = std::max((now - began) * kRestPerSearchTime, 2 * rest_after_search_);
    next_search_ = now + rest_after_search_;
  }
  const std::lock_guard lock(mutex_);
  if (wants_search_) return;
  std::erase_if(entries_, [](const auto& entry) { return entry.second.path.empty(); });
  provisional_ = 0;
}

}  // namespace gputape::python
