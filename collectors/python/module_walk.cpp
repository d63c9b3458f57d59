#include "collectors/python/module_walk.hpp"

#include <algorithm>
#include <unordered_set>

namespace gputape::python {

Object* ModuleWalk::member_of(Object* module, const char* name) const {
  const Owned attributes(api_.generic_dict(module, nullptr));
  if (attributes.get() != nullptr) return api_.dict_item(attributes.get(), name);
  api_.clear_error();
  return nullptr;
}

std::vector<Owned> ModuleWalk::all_modules() const {
  std::vector<Owned> modules;
  const auto add = [&](Object* module) {
    api_.add_reference(module);
    modules.emplace_back(module);
  };
  Object* const base = api_.global("torch.nn.modules.module", "Module");
  Object* const collector = api_.dict_item(api_.modules(), "gc");
  if (base != nullptr && collector != nullptr) {
    // Dropped before the GIL can be: it holds other threads' unfinished tuples too.
    const Owned objects(api_.call_method(collector, "get_objects", nullptr));
    const ptrdiff_t count = objects.get() == nullptr ? 0 : api_.list_size(objects.get());
    for (ptrdiff_t index = 0; index < count; ++index) {
      Object* const object = api_.list_item(objects.get(), index);
      if (api_.is_subtype(type_of(object), base) != 0) add(object);
    }
  }
  const std::vector<Object*> inner_first = on_stack_();
  std::for_each(inner_first.rbegin(), inner_first.rend(), add);
  std::erase_if(modules, [&](const Owned& module) {
    return member_of(module.get(), "_is_replica") != nullptr;
  });
  return modules;
}

void ModuleWalk::for_each_child(Object* module, const auto& use) const {
  Object* const children = member_of(module, "_modules");
  Object* key = nullptr;
  Object* child = nullptr;
  for (ptrdiff_t at = 0; children != nullptr && api_.dict_next(children, &at, &key, &child) != 0;) {
    if (const char* name = api_.utf8(key); name != nullptr && child != api_.none) use(name, child);
  }
  api_.clear_error();
}

// A module with two parents gets the path that named_modules() gives it.
ModuleWalk::Paths ModuleWalk::paths_of(const std::vector<Owned>& modules,
                                       const RootName& root_name) const {
  std::unordered_set<Object*> children;
  std::unordered_set<Object*> parents;
  for (const Owned& module : modules) {
    for_each_child(module.get(), [&](const char* /*name*/, Object* child) {
      children.insert(child);
      parents.insert(module.get());
    });
  }

  Paths paths;
  std::vector<std::pair<Object*, std::string>> to_visit;
  for (const Owned& root : modules) {
    if (children.contains(root.get()) || paths.contains(root.get())) continue;
    for (to_visit = {{root.get(), root_name(root.get(), parents.contains(root.get()))}};
         !to_visit.empty();) {
      const auto [module, path] = std::move(to_visit.back());
      to_visit.pop_back();
      if (!paths.emplace(module, path).second) continue;
      api_.add_reference(module);
      const auto first = static_cast<ptrdiff_t>(to_visit.size());
      for_each_child(module, [&, &parent = path](const char* name, Object* child) {
        to_visit.emplace_back(child, parent + "." + name);
      });
      std::reverse(to_visit.begin() + first, to_visit.end());
    }
  }
  return paths;
}

}  // namespace gputape::python
