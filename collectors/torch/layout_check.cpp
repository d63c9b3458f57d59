#include "collectors/torch/layout_check.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "collectors/torch/tensor_view.hpp"

namespace gputape::torch {
namespace {

constexpr char kUntouched = 0x5a;
constexpr const char* kExports = "its exported functions";

struct Room {
  Room() { bytes.fill(kUntouched); }
  alignas(16) std::array<char, 2048> bytes;
};

// What libtorch allocated is left to leak, once, since its operator new need not match our delete.
template <class Object>
union Leaked {
  explicit Leaked(auto make) : object(make()) {}
  ~Leaked() {}
  Object object;
};

// at::RecordFunction::FunctionDescriptor, a std::variant that holds a string_view.
struct Descriptor {
  std::string_view name;
  uint8_t alternative = 0;
};

struct RecordFunctions {
  bool find(const Symbols& symbols) {
    symbols.find(before_with_text, "_ZN2at14RecordFunction6beforeEPKcl");  // 2.7
    symbols.find(before,
                 "_ZN2at14RecordFunction6beforeESt7variantIJSt17basic_string_viewIcSt11char_traitsI"
                 "cEESt17reference_wrapperIKN3c1014FunctionSchemaEEEEl");
    return (before != nullptr || before_with_text != nullptr) &&
           symbols.find(construct, "_ZN2at14RecordFunctionC1ENS_11RecordScopeE") &&
           symbols.find(destroy, "_ZN2at14RecordFunctionD1Ev") &&
           symbols.find(current_thread, "_ZN2at14RecordFunction15currentThreadIdEv") &&
           symbols.find(set_async, "_ZN2at14RecordFunction9_setAsyncEv") &&
           symbols.find(is_enabled, "_ZN2at23isRecordFunctionEnabledEv") &&
           symbols.find(enable, "_ZN2at20enableRecordFunctionEb") &&
           symbols.find(add_local, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE");
  }

  void (*construct)(void* record, uint8_t scope) = nullptr;
  void (*destroy)(void* record) = nullptr;
  void (*before)(void* record, Descriptor name, int64_t sequence) = nullptr;
  void (*before_with_text)(void* record, const char* name, int64_t sequence) = nullptr;
  uint64_t (*current_thread)() = nullptr;
  void (*set_async)(void* record) = nullptr;
  bool (*is_enabled)() = nullptr;
  void (*enable)(bool) = nullptr;
  uint64_t (*add_local)(Callback) = nullptr;
};

// An at::RecordFunction. If observers are enabled it lists them, and then it must not be begun.
class TrialRecord {
 public:
  TrialRecord(const RecordFunctions& functions, uint8_t scope, bool with_observers)
      : functions_(functions) {
    const bool was_enabled = functions.is_enabled();
    functions.enable(with_observers);
    functions.construct(data(), scope);
    functions.enable(was_enabled);
  }
  TrialRecord(const TrialRecord&) = delete;
  TrialRecord& operator=(const TrialRecord&) = delete;
  ~TrialRecord() { functions_.destroy(data()); }

  char* data() { return room_.bytes.data(); }
  std::span<const char> bytes() { return room_.bytes; }

  void begin(const char* name, int64_t sequence) {
    if (functions_.before != nullptr) {
      functions_.before(data(), {name}, sequence);
    } else {
      functions_.before_with_text(data(), name, sequence);
    }
  }

 private:
  const RecordFunctions& functions_;
  Room room_;
};

bool record_matches(const RecordFunctions& functions, const Library& library) {
  constexpr int64_t kSequence = 0x123456789abc;
  constexpr const char* kCollective = "record_param_comms";
  const auto& at = library.layout.record;
  TrialRecord record(functions, at.user_scope, false);
  const auto byte = [&](size_t offset) { return field_at<uint8_t>(record.data(), offset); };
  const auto word = [&](size_t offset) { return field_at<uint64_t>(record.data(), offset); };
  if (byte(at.scope) != at.user_scope || word(at.thread) != functions.current_thread() ||
      word(at.inputs) != 0 || word(at.inputs + 8) != 0 || word(at.forward_thread) != 0 ||
      byte(at.is_async) != 0 || byte(at.is_collective) != 0 ||
      std::ranges::any_of(record.bytes().subspan(at.size),
                          [](char c) { return c != kUntouched; })) {
    return false;
  }
  record.begin(kCollective, kSequence);
  functions.set_async(record.data());
  return word(at.sequence) == kSequence && byte(at.is_collective) == 1 && byte(at.is_async) == 1 &&
         std::string_view(library.record_name(record.data())) == kCollective;
}

// PyTorch throws on a sampling probability of 0, which is what it would read from a real callback
// at a wrong offset. Each word of these trial callbacks is a valid one, and true as flags too.
bool sampling_matches(const RecordFunctions& functions, const Library& library) {
  constexpr uint64_t kAlways = 0x4001010101010101;  // 2.1
  constexpr uint64_t kRarely = 0x3e21010101010101;  // 2e-9
  constexpr size_t kCountOfObservers = 16;
  const auto observers_with = [&](uint64_t sampling) {
    const uint64_t handle = functions.add_local(Callback(library.layout, kAlways, sampling));
    const auto count =
        field_at<uint32_t>(TrialRecord(functions, 0, true).data(), kCountOfObservers);
    library.remove_callback(handle);
    return count;
  };
  // Another observer may come, go or be sampled in between.
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (observers_with(kAlways) == observers_with(kRarely) + 1) return true;
  }
  return false;
}

bool callback_matches(const RecordFunctions& functions, const Library& library) {
  struct {
    Callback::Start start = [](const void*) { return std::unique_ptr<Context>(); };
    Callback::End end = [](const void*, Context*) {};
  } const pair;
  const std::span pair_bytes(reinterpret_cast<const char*>(&pair), sizeof pair);
  const Layout& layout = library.layout;
  const uint64_t handle =
      functions.add_local(Callback(layout, pair.start, pair.end, Callback::Scopes::All, true));
  bool matches = true;
  for (const uint8_t scope : {uint8_t{0}, layout.record.backward_scope, layout.record.user_scope}) {
    TrialRecord record(functions, scope, true);
    // The list of observers comes first. It moves to the heap if there are more than four.
    const bool is_in_place = field_at<const char*>(record.data(), 8) == record.data() + 24;
    matches &= field_at<uint8_t>(record.data(), layout.record.needs_inputs) == 1 &&
               (!is_in_place || !std::ranges::search(record.bytes(), pair_bytes).empty());
  }
  library.remove_callback(handle);
  return matches;
}

// A tensor with no elements, made through PyTorch's stable C interface.
class TrialTensor {
 public:
  static constexpr std::array<int64_t, 7> kSizes{3, 0, 5, 7, 11, 13, 17};
  static constexpr std::array<int64_t, 7> kStrides{19, 23, 29, 31, 37, 41, 43};
  static constexpr int32_t kDouble = 7;

  TrialTensor(const Symbols& symbols, int64_t dimensions) {
    constexpr int32_t kCpu = 0;
    int32_t (*create)(int64_t, const int64_t*, const int64_t*, int32_t, int32_t, int32_t, void**);
    if (symbols.find(destroy_, "aoti_torch_delete_tensor_object") &&
        symbols.find(create, "aoti_torch_empty_strided")) {
      create(dimensions, kSizes.data(), kStrides.data(), kDouble, kCpu, 0, &handle_);
    }
  }
  TrialTensor(const TrialTensor&) = delete;
  TrialTensor& operator=(const TrialTensor&) = delete;
  ~TrialTensor() {
    if (handle_ != nullptr) destroy_(handle_);
  }

  [[nodiscard]] const void* impl() const {
    return handle_ == nullptr ? nullptr : field_at<const void*>(handle_, 0);
  }

 private:
  int32_t (*destroy_)(void*) = nullptr;
  void* handle_ = nullptr;
};

bool tensor_matches(const Symbols& symbols, const Layout& layout, size_t dimensions) {
  const TrialTensor trial(symbols, dimensions);
  if (trial.impl() == nullptr) return false;
  const TensorView tensor(layout, trial.impl());
  return tensor.dimensions() == dimensions && tensor.type() == TrialTensor::kDouble &&
         tensor.is_dense() && tensor.has_plain_sizes() && tensor.has_strides() &&
         std::ranges::equal(tensor.sizes(), std::span(TrialTensor::kSizes).first(dimensions)) &&
         std::ranges::equal(tensor.strides(), std::span(TrialTensor::kStrides).first(dimensions));
}

bool types_match(const Layout& layout, const char* types) {
  const char* const type = types + TrialTensor::kDouble * layout.type.size;
  const auto name = field_at<std::string_view>(type, layout.type.name);
  Dl_info place;
  return field_at<size_t>(type, 0) == sizeof(double) && name.size() == std::strlen("double") &&
         dladdr(name.data(), &place) != 0 && name == "double";
}

ValueKind kind_named(std::string_view name) {
  if (name.empty()) return ValueKind::Other;
  if (name == "double") return ValueKind::Tensor;  // A tensor is named for its elements.
  if (name == "GenericList") return ValueKind::List;
  if (name == "Int") return ValueKind::Int;
  if (name == "Double") return ValueKind::Double;
  if (name == "Bool") return ValueKind::Bool;
  return name == "ComplexDouble" ? ValueKind::Complex : ValueKind::Symbolic;
}

// Has PyTorch name the type of an input with each tag. It names only tensors, lists and scalars.
bool learn_value_kinds(const Symbols& symbols, const Layout& layout, ValueKinds& kinds) {
  RecordFunctions functions;
  std::vector<std::string> (*input_types)(const void* record) = nullptr;
  if (!functions.find(symbols) ||
      !symbols.find(input_types,
                    "_ZN5torch8profiler4impl10inputTypesB5cxx11ERKN2at14RecordFunctionE")) {
    return false;
  }
  // Only a tensor's payload is followed, so this one is safe under any tag.
  const TrialTensor tensor(symbols, 2);
  std::vector<Value> values(kinds.by_tag.size());
  for (uint32_t tag = 0; tag < values.size(); ++tag) values[tag] = {tensor.impl(), tag};
  TrialRecord record(functions, 0, false);
  const auto set_inputs = [&](std::span<const Value> inputs) {
    std::memcpy(record.data() + layout.record.inputs, &inputs, sizeof(std::span<const Value>));
  };
  set_inputs(values);
  const Leaked<std::vector<std::string>> names([&] { return input_types(record.data()); });
  set_inputs({});  // At a wrong offset, the record's destructor would free them.
  if (names.object.size() != values.size()) return false;
  std::ranges::transform(names.object, kinds.by_tag.begin(), kind_named);
  using enum ValueKind;
  return std::ranges::all_of(std::array{Tensor, List, Int, Double, Bool}, [&](auto kind) {
    return std::ranges::count(kinds.by_tag, kind) == 1;
  });
}

bool list_matches(const Symbols& symbols, const Layout& layout) {
  // Both arguments are passed by address: a vector, which is moved from, and a null type.
  void (*construct)(void* list, std::array<const Value*, 3>* items, std::array<void*, 4>* type);
  if (!symbols.find(
          construct,
          "_ZN3c106detail8ListImplC1ESt6vectorINS_6IValueESaIS3_EENS_4Type24SingletonOrSha"
          "redTypePtrIS6_EE")) {
    return false;
  }
  const std::array<Value, 2> values{};
  const std::array<const Value*, 3> items{values.begin(), values.end(), values.end()};
  std::array<const Value*, 3> moved = items;
  std::array<void*, 4> type{};
  Room list;  // It is never destroyed.
  construct(list.bytes.data(), &moved, &type);
  return field_at<decltype(moved)>(list.bytes.data(), layout.value.contents) == items;
}

using Numbers = std::vector<int64_t>;
using Group = std::tuple<std::string, std::string>;
// Older versions lack the last parameter, which does no harm in a call.
using CommsConstructor = void (*)(void* info, Group, int rank, std::string&& name, int64_t in_count,
                                  int64_t out_count, int8_t type, Numbers in_splits,
                                  Numbers out_splits, int first_rank, int rank_stride,
                                  int group_size, bool is_async);

bool comms_match(CommsConstructor construct, const Layout& layout) {
  const auto& at = layout.comms;
  Room room;  // Its vectors are leaked.
  const void* const info = room.bytes.data();
  construct(room.bytes.data(), {"group", "about"}, 2, "name", 101, 102, 5, {11}, {12, 13}, 4, 2, 3,
            false);
  // Short strings point into themselves.
  const auto is_text = [&](const std::string& text, std::string_view wanted) {
    return text.data() == reinterpret_cast<const char*>(&text) + 16 && text == wanted;
  };
  const auto& group = member_at<Group>(info, at.group);
  return field_at<int>(info, at.rank) == 2 && field_at<int>(info, at.group_size) == 3 &&
         field_at<int64_t>(info, at.in_count) == 101 &&
         field_at<int64_t>(info, at.out_count) == 102 && field_at<int8_t>(info, at.type) == 5 &&
         (at.sequence == 0 || field_at<int64_t>(info, at.sequence) == -1) &&
         is_text(std::get<0>(group), "group") && is_text(std::get<1>(group), "about") &&
         is_text(member_at<std::string>(info, at.name), "name") &&
         member_at<Numbers>(info, at.in_splits).size() == 1 &&
         member_at<Numbers>(info, at.out_splits).size() == 2 &&
         member_at<Numbers>(info, at.ranks).size() == 3;
}

}  // namespace

const char* bind_records(const Symbols& symbols, Library& library) {
  RecordFunctions functions;
  if (!functions.find(symbols) ||
      !symbols.find(library.add_global_callback,
                    "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE") ||
      !symbols.find(library.remove_callback, "_ZN2at14removeCallbackEm") ||
      !symbols.find(library.record_name, "_ZNK2at14RecordFunction4nameEv")) {
    return kExports;
  }
  if (!record_matches(functions, library)) return "at::RecordFunction";
  if (!sampling_matches(functions, library) || !callback_matches(functions, library))
    return "at::RecordFunctionCallback";
  return nullptr;
}

const char* bind_inputs(const Symbols& symbols, Library& library) {
  const char* (*types)() = nullptr;
  if (!symbols.find(types, "_ZN6caffe28TypeMeta13typeMetaDatasEv") ||
      !symbols.find(library.is_tensor_list, "_ZNK3c106IValue12isTensorListEv") ||
      !symbols.find(library.undefined_tensor, "_ZN3c1019UndefinedTensorImpl10_singletonE")) {
    return kExports;
  }
  const Layout& layout = library.layout;
  // The second has its sizes behind a pointer.
  if (!tensor_matches(symbols, layout, 3) || !tensor_matches(symbols, layout, 7)) {
    return "c10::TensorImpl";
  }
  if (!types_match(layout, types())) return "caffe2::TypeMeta";
  if (!learn_value_kinds(symbols, layout, library.value_kinds)) return "c10::IValue";
  if (!list_matches(symbols, layout)) return "c10::List";
  library.types = types();
  return nullptr;
}

const char* bind_collectives(const Symbols& symbols, Library& library) {
  const std::string constructor_name =
      "_ZN5torch19ParamCommsDebugInfoC1ESt5tupleIJNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIc"
      "EEES7_EEiOS7_llN3c1010ScalarTypeESt6vectorIlSaIlEESE_iii";
  CommsConstructor construct = nullptr;
  decltype(library.debug_info) debug_info = nullptr;
  if (const void* table = nullptr; !symbols.find(table, "_ZTVN5torch19ParamCommsDebugInfoE")) {
    return nullptr;  // Built without torch.distributed.
  }
  if (!(symbols.find(construct, (constructor_name + "b").c_str()) ||
        symbols.find(construct, constructor_name.c_str())) ||
      !symbols.find(debug_info, "_ZN3c1020ThreadLocalDebugInfo3getENS_13DebugInfoKindE")) {
    return kExports;
  }
  const uintptr_t* kind = nullptr;
  symbols.find(kind, "_ZN3c1013DebugInfoKind16PARAM_COMMS_INFOE");
  if ((kind != nullptr) != (library.layout.comms.kind == 0)) return "c10::DebugInfoKind";
  if (!comms_match(construct, library.layout)) return "torch::ParamCommsDebugInfo";
  library.comms_kind = kind != nullptr ? *kind : library.layout.comms.kind;
  library.debug_info = debug_info;
  return nullptr;
}

}  // namespace gputape::torch
