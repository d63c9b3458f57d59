#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "collectors/core/frame_table.hpp"
#include "collectors/python/module_walk.hpp"

namespace gputape::python {

// The paths of nn.Modules, such as "Model.layers.2.attn.q". A module does not know its own, so when
// a new one turns up, the main thread is asked to look through Python's objects for its parents.
// Until then it goes by the name of its class.
class ModuleNames {
 public:
  // `on_stack` is for ModuleWalk.
  ModuleNames(const Api& api, FrameTable& frames, std::function<std::vector<Object*>()> on_stack);

  // Without the GIL. The module must be alive.
  FrameId frame_of(const Object* module);
  // nn.DataParallel copies the model in each step. A copy has the path of its original, which takes
  // the GIL to find; without leave to take it, a new copy goes by the name of its class.
  FrameId frame_of_replica(Object* module, bool may_take_gil);
  // For a job whose main thread only waits for the one that trains.
  void take_gil_and_name_new_ones();

 private:
  struct Entry {
    std::string path;  // Empty while the frame is provisional.
    FrameId frame = 0;
  };

  FrameId frame_if_named(const Object* module);
  void with_gil(const auto& body);
  void name_new_ones();
  void name_replica(Object* replica);
  [[nodiscard]] std::string path_of_original(Object* replica);
  static Object* on_freed(Object* self, Object* reference);
  std::string root_name(Object* root, bool has_children);
  void keep(Object* module, std::string path);

  const Api& api_;
  FrameTable& frames_;
  const ModuleWalk walk_;
  std::atomic<bool> wants_search_{false};
  std::atomic<int64_t> next_search_{0};

  // Never held while Python allocates, which can free a module.
  std::mutex mutex_;
  std::unordered_map<const Object*, Entry> entries_;
  size_t provisional_ = 0;

  // Under the GIL.
  std::unordered_map<const Object*, const Object*> module_of_reference_;
  std::unordered_map<const Object*, Object*> original_of_hooks_;
  std::map<std::string, uint32_t> models_of_class_;
  uint32_t searches_ = 0;
  int64_t rest_after_search_ = 0;
};

}  // namespace gputape::python
