#include "collectors/nvtx/nvtx_collector.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "collectors/core/job_thread.hpp"
#include "common/clock.hpp"
#include "common/wide_text.hpp"

namespace gputape::nvtx {
namespace {

// Not the collector's own, so that a forked child never reuses an id that it has inherited.
std::atomic<uint64_t> last_range_id{0};

constexpr uint64_t bit_of_level(uint64_t depth) { return depth < 64 ? uint64_t{1} << depth : 0; }

// On the id of a started range that is a step, since any thread may end it.
constexpr uint64_t kIsStep = uint64_t{1} << 62;

uint64_t scope_key(Domain domain, uint64_t depth) {
  return reinterpret_cast<uintptr_t>(domain) ^ (depth + 1) << 48;
}

// `narrow` holds the text if it has to be converted.
std::string_view text_of(Name name, std::string& narrow) {
  if (!name.wide) return name.bytes;
  return narrow = to_utf8({reinterpret_cast<const wchar_t*>(name.bytes.data()),
                           name.bytes.size() / sizeof(wchar_t)});
}

}  // namespace

NvtxCollector::NvtxCollector(SourceHost& host, SourceLinks& links, bool records, ChunkPool& chunks,
                             size_t memory_budget, size_t string_room)
    : host_(host),
      links_(links),
      records_(records),
      clock_(host.clock()),
      string_room_(string_room),
      queues_(host, chunks),
      pairer_(host, links, records, memory_budget) {}

void NvtxCollector::on_own_queue(auto use) noexcept {
  if (stopped_.load(std::memory_order_relaxed)) return;
  Queue* queue = queues_.find();
  if (queue == nullptr) guarded([&] { queue = queues_.add_for_current_thread(); });
  // Busy means that a signal handler has interrupted this very function.
  if (queue != nullptr && !queue->busy) {
    queue->busy = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    try {
      use(*queue);
    } catch (const std::bad_alloc&) {
      host_.losses().add(LossReason::MemoryLimit, 1);
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    queue->busy = false;
  } else {
    host_.losses().add(LossReason::MemoryLimit, 1);
  }
}

bool NvtxCollector::enqueue(Queue& queue, Action action, Domain domain, uint64_t key, Name name,
                            std::string_view args) {
  const std::string_view bytes = name.bytes.substr(0, segment::kMaxTextSize);
  const Event event{read_clock(clock_),
                    domain,
                    key,
                    static_cast<uint32_t>(bytes.size()),
                    static_cast<uint16_t>(args.size()),
                    action,
                    name.wide};
  // A registered string that had no room is a loss only if it comes to name something.
  if (!name.is_whole && records_ && event.time <= links_.collected_until)
    host_.losses().add(LossReason::NameNotKept, 1);
  const size_t size = sizeof event + padded(bytes.size() + args.size());
  std::byte* room = queue.reserve(size);
  if (room == nullptr) {
    host_.losses().add(LossReason::MemoryLimit, 1, {event.time, event.time});
    return false;
  }
  std::memcpy(room, &event, sizeof event);
  if (!bytes.empty()) std::memcpy(room + sizeof event, bytes.data(), bytes.size());
  if (!args.empty()) std::memcpy(room + sizeof event + bytes.size(), args.data(), args.size());
  queue.commit(size);
  return true;
}

void NvtxCollector::push(Domain domain, Name name, std::span<const Payload> payloads) noexcept {
  on_own_queue([&](Queue& queue) {
    auto nesting = std::ranges::find(queue.nestings, domain, &Nesting::domain);
    if (nesting == queue.nestings.end()) nesting = queue.nestings.insert(nesting, {domain});
    const uint64_t depth = nesting->depth++;
    std::string narrow;
    const std::string_view text = text_of(name, narrow);
    const StepRole role = links_.steps->range_began(text);
    LaunchContext::Scope& scope =
        LaunchContext::of_this_thread().open(scope_key(domain, depth), FrameKind::Range, text);
    scope.step_role = role;
    std::string args;
    // Between windows too, or the ranks' counts would drift apart.
    if (const auto call =
            is_nccl(domain) ? nccl_.pushed(text, payloads, queue.nccl_group) : std::nullopt) {
      scope.args = call->json(false);
      args = call->json(true);
    }
    // For a profiler's step, the step itself is recorded.
    if (role == StepRole::Profiler || !enqueue(queue, Action::Push, domain, depth, name, args))
      nesting->dropped |= bit_of_level(depth);
  });
}

void NvtxCollector::pop(Domain domain, std::span<const Payload> payloads) noexcept {
  on_own_queue([&](Queue& queue) {
    const std::string args = is_nccl(domain) ? nccl_.popped(payloads) : std::string();
    const auto nesting = std::ranges::find(queue.nestings, domain, &Nesting::domain);
    if (nesting == queue.nestings.end()) {
      host_.losses().add(LossReason::RangeEndNoStart, 1);
      return;
    }
    const uint64_t depth = --nesting->depth;
    if ((nesting->dropped & bit_of_level(depth)) == 0)
      enqueue(queue, Action::Pop, domain, depth, {}, args);
    nesting->dropped &= ~bit_of_level(depth);
    if (depth == 0) queue.nestings.erase(nesting);
    const auto* scope = LaunchContext::of_this_thread().close(scope_key(domain, depth));
    if (scope != nullptr && scope->step_role != StepRole::None)
      links_.steps->range_ended(scope->step_role, scope->name());
  });
}

void NvtxCollector::mark(Domain domain, Name name) noexcept {
  on_own_queue([&](Queue& queue) {
    enqueue(queue, Action::Mark, domain, 0, name);
    std::string narrow;
    links_.steps->marked(text_of(name, narrow));
  });
}

uint64_t NvtxCollector::start(Domain domain, Name name) noexcept {
  uint64_t recorded = 0;
  on_own_queue([&](Queue& queue) {
    const uint64_t id = ++last_range_id;
    std::string narrow;
    if (links_.steps->started(text_of(name, narrow))) recorded = kIsStep;
    if (enqueue(queue, Action::Start, domain, id, name)) recorded |= id;
  });
  return recorded;
}

void NvtxCollector::end(uint64_t id) noexcept {
  if (id == 0) return;
  on_own_queue([&](Queue& queue) {
    if (id != kIsStep) enqueue(queue, Action::End, nullptr, id & ~kIsStep, {});
    if ((id & kIsStep) != 0) links_.steps->range_ended(StepRole::Chosen, {});
  });
}

bool NvtxCollector::drain(RecordSink& sink) {
  const auto use = [&](Queue& queue, std::span<const std::byte> events) {
    while (!events.empty()) {
      Event event{};
      std::memcpy(&event, events.data(), sizeof event);
      const auto* name = reinterpret_cast<const char*>(events.data() + sizeof event);
      std::string narrow;
      pairer_.handle(queue.stacks, queue.thread(), event,
                     text_of({{name, event.name_size}, event.wide}, narrow),
                     {name + event.name_size, event.args_size}, sink);
      events = events.subspan(sizeof event + padded(event.name_size + event.args_size));
    }
  };
  const bool more = queues_.drain(
      use, [&](Queue& ended) { pairer_.close_all(ended.stacks, read_clock(clock_), sink); });
  return pairer_.end_pass(!more) || more;
}

void NvtxCollector::complete_block(segment::BlockEncoder& encoder) {
  if (pairer_.begin_listing(encoder, read_clock(clock_)))
    queues_.for_each([&](const Queue& queue) { pairer_.list(queue.stacks, encoder); });
}

}  // namespace gputape::nvtx
