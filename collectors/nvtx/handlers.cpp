#include "collectors/nvtx/handlers.hpp"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cwchar>
#include <initializer_list>

#include "collectors/threads.hpp"
#include "common/wide_text.hpp"

namespace gputape::nvtx {
namespace {

// What a push or pop returns with no tool attached, so the program sees no difference.
constexpr int kNoPushPopTracking = -2;

std::atomic<FindCollector> collector_finder{nullptr};

NvtxCollector* collector(bool opens = true) {
  return collector_finder.load(std::memory_order_relaxed)(opens);
}

// What a handle points to when its text found no room.
const KeptString* lost_string() {
  static const auto* const kLost = new KeptString{"(name not kept)"};
  return kLost;
}

Name name_of(const char* text) { return {text == nullptr ? "" : text}; }

Name name_of(const wchar_t* text) {
  if (text == nullptr) return {};
  return {{reinterpret_cast<const char*>(text), std::wcslen(text) * sizeof(wchar_t)}, true};
}

Name name_of(const nvtxEventAttributes_t* attributes) {
  if (attributes == nullptr) return {};
  switch (attributes->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return name_of(attributes->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return name_of(attributes->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED: {
      const auto* kept = reinterpret_cast<const KeptString*>(attributes->message.registered);
      return kept == nullptr ? Name{} : Name{kept->text};
    }
    default:
      return {};
  }
}

std::string text_of(const char* text) { return text == nullptr ? "" : text; }
std::string text_of(const wchar_t* text) { return to_utf8(text == nullptr ? L"" : text); }

// The handlers, with NVTX's handles as the KeptStrings that they are.

template <class Message>
void mark_in(Domain domain, const Message* message) {
  if (NvtxCollector* active = collector()) active->mark(domain, name_of(message));
}

template <class Message>
int push_in(Domain domain, const Message* message) {
  if (NvtxCollector* active = collector()) active->push(domain, name_of(message));
  return kNoPushPopTracking;
}

int pop_in(Domain domain) {
  if (NvtxCollector* active = collector(false)) active->pop(domain);
  return kNoPushPopTracking;
}

template <class Message>
nvtxRangeId_t start_in(Domain domain, const Message* message) {
  NvtxCollector* active = collector();
  return active == nullptr ? 0 : active->start(domain, name_of(message));
}

void end_in(Domain /*domain*/, nvtxRangeId_t id) {
  if (NvtxCollector* active = collector(false)) active->end(id);
}

template <class Letter>
const KeptString* create_handle(const Letter* text) {
  const KeptString* kept = nullptr;
  guarded([&] {
    kept = keep_string(text_of(text));
    if (kept != nullptr) return;
    kept = lost_string();
    if (NvtxCollector* active = collector())
      active->host().losses().add(LossReason::NameNotKept, 1);
  });
  return kept;
}

template <class Letter>
const KeptString* register_string(Domain /*domain*/, const Letter* text) {
  return create_handle(text);
}

template <class Letter>
void name_thread(uint32_t thread, const Letter* name) {
  guarded([&] {
    if (NvtxCollector* active = collector()) active->host().name_thread(thread, text_of(name));
  });
}

// The same handler for the calls that take no domain.
template <auto Handler>
struct InDefaultDomain;

template <class Result, class... Arguments, Result (*Handler)(Domain, Arguments...)>
struct InDefaultDomain<Handler> {
  static Result call(Arguments... arguments) { return Handler(nullptr, arguments...); }
};

struct Slot {
  template <class Function>
  Slot(unsigned id, Function* function)
      : id(id), function(reinterpret_cast<NvtxFunctionPointer>(function)) {}

  unsigned id;
  NvtxFunctionPointer function;
};

// Slots that are left alone become no-ops.
bool fill(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module,
          std::initializer_list<Slot> slots) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks.GetModuleFunctionTable(module, &table, &size) == 0) return false;
  for (const Slot& slot : slots) {
    if (slot.id < size && table[slot.id] != nullptr) *table[slot.id] = slot.function;
  }
  return true;
}

}  // namespace

bool install_handlers(GetExportTable get_export_table, FindCollector find_collector) {
  using Attributes = nvtxEventAttributes_t;
  collector_finder = find_collector;
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;
  const bool has_core =
      fill(*callbacks, NVTX_CB_MODULE_CORE,
           {{NVTX_CBID_CORE_MarkEx, InDefaultDomain<mark_in<Attributes>>::call},
            {NVTX_CBID_CORE_MarkA, InDefaultDomain<mark_in<char>>::call},
            {NVTX_CBID_CORE_MarkW, InDefaultDomain<mark_in<wchar_t>>::call},
            {NVTX_CBID_CORE_RangeStartEx, InDefaultDomain<start_in<Attributes>>::call},
            {NVTX_CBID_CORE_RangeStartA, InDefaultDomain<start_in<char>>::call},
            {NVTX_CBID_CORE_RangeStartW, InDefaultDomain<start_in<wchar_t>>::call},
            {NVTX_CBID_CORE_RangeEnd, InDefaultDomain<end_in>::call},
            {NVTX_CBID_CORE_RangePushEx, InDefaultDomain<push_in<Attributes>>::call},
            {NVTX_CBID_CORE_RangePushA, InDefaultDomain<push_in<char>>::call},
            {NVTX_CBID_CORE_RangePushW, InDefaultDomain<push_in<wchar_t>>::call},
            {NVTX_CBID_CORE_RangePop, InDefaultDomain<pop_in>::call},
            {NVTX_CBID_CORE_NameOsThreadA, name_thread<char>},
            {NVTX_CBID_CORE_NameOsThreadW, name_thread<wchar_t>}});
  if (!has_core) return false;
  // NVTX 1 has no domains.
  fill(*callbacks, NVTX_CB_MODULE_CORE2,
       {{NVTX_CBID_CORE2_DomainMarkEx, mark_in<Attributes>},
        {NVTX_CBID_CORE2_DomainRangeStartEx, start_in<Attributes>},
        {NVTX_CBID_CORE2_DomainRangeEnd, end_in},
        {NVTX_CBID_CORE2_DomainRangePushEx, push_in<Attributes>},
        {NVTX_CBID_CORE2_DomainRangePop, pop_in},
        {NVTX_CBID_CORE2_DomainRegisterStringA, register_string<char>},
        {NVTX_CBID_CORE2_DomainRegisterStringW, register_string<wchar_t>},
        {NVTX_CBID_CORE2_DomainCreateA, create_handle<char>},
        {NVTX_CBID_CORE2_DomainCreateW, create_handle<wchar_t>}});
  return true;
}

}  // namespace gputape::nvtx
