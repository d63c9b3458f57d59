// libgputape_reader.so, through which the Python module reads recordings. It is private: the module
// of the same release is its only caller.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "tools/commands/errors.hpp"
#include "tools/commands/grouping_option.hpp"
#include "tools/commands/loss_lines.hpp"
#include "tools/commands/summary_data.hpp"
#include "tools/io/human_text.hpp"
#include "tools/io/signal_cleanup.hpp"
#include "tools/tables/table_stream.hpp"
#include "tools/tables/tables.hpp"
#include "tools/terminal/messages.hpp"
#include "tools/terminal/script_output.hpp"
#include "writers/chrome/json_text.hpp"
#include "writers/trace/utf8.hpp"

// The interpreter has it. It is weak, so that the library links without one.
// NOLINTNEXTLINE(readability-identifier-naming): Python's.
extern "C" [[gnu::weak, gnu::visibility("default")]] void* PyCapsule_GetPointer(void*, const char*);

namespace gputape {
namespace {

struct Reader {
  Reader(InputRequest request, bool aligns, tables::ColumnNames wanted)
      : inputs(std::move(request), aligns), columns(std::move(wanted)) {}

  // A later reading may find more, as when segments have been deleted meanwhile.
  void tell_of_losses_once(const std::vector<ReadStats>& stats) {
    const std::lock_guard lock(mutex_);
    for (const std::string& line : loss_lines(inputs, stats, false)) {
      if (told_.insert(line).second) tell(line);
    }
  }

  Inputs inputs;
  const tables::ColumnNames columns;

 private:
  std::mutex mutex_;
  std::set<std::string> told_;
};
// Streams keep their reader alive.
using Handle = std::shared_ptr<Reader>;

thread_local std::string last_error;
thread_local bool was_usage_error = false;
thread_local std::string last_text;

// Gives null if it throws.
auto null_on_error(const auto& make) noexcept -> decltype(make()) {
  try {
    return make();
  } catch (const std::exception& error) {
    last_error = error.what();
    was_usage_error = dynamic_cast<const UsageError*>(&error) != nullptr;
    return nullptr;
  }
}

const char* kept(std::string text) { return (last_text = std::move(text)).c_str(); }

const char* kept_as_json(const Value& value) {
  std::string text;
  chrome::append_value(text, value, chrome::Spacing::AfterPunctuation);
  return kept(std::move(text));
}

void require_something(const Inputs& inputs) {
  std::vector<ReadStats> stats;
  for (const ProcessRecording& process : inputs.recording.processes)
    stats.emplace_back().is_chosen =
        !Selection(process, inputs.recording.base_time, inputs.filter).empty();
  inputs.require_something(stats);
}

}  // namespace
}  // namespace gputape

using namespace gputape;

#pragma GCC visibility push(default)
extern "C" {

const char* gputape_last_error() { return last_error.c_str(); }
bool gputape_was_usage_error() { return was_usage_error; }

// `words` are those of InputOptions::words(), and end with a null. Without `is_whole` it reads no
// record, and is good only for describing and narrowing. `used` may be null, or names all the
// tables and columns that will be read.
void* gputape_open(const char* const* words, bool is_whole, const char* const* used) {
  return null_on_error([&] {
    signal_cleanup::leave_signals_to_host();
    InputOptions options;
    for (; *words != nullptr; ++words) options.take_word(*words);
    InputRequest request = options.parse();
    tables::ColumnNames columns;
    if (used != nullptr) {
      for (columns.emplace(); *used != nullptr; ++used) columns->emplace(*used);
    }
    // Inferring the steps of a job that marks none takes as long as reading a table does.
    request.needs_steps =
        is_whole && (!columns || columns->contains("step") || columns->contains("steps"));
    if (!is_whole) request.step_on.clear();
    auto reader = std::make_shared<Reader>(std::move(request), is_whole, std::move(columns));
    if (is_whole && options.process.empty()) require_something(reader->inputs);
    return new Handle(std::move(reader));
  });
}

void gputape_close(void* handle) { delete static_cast<Handle*>(handle); }

const char* gputape_describe(void* handle) {
  return null_on_error([&] {
    const Inputs& inputs = (*static_cast<Handle*>(handle))->inputs;
    List names;
    List processes;
    for (const tables::Table& table : tables::all()) names.emplace_back(table.name);
    for (const ProcessRecording& process : inputs.recording.processes) {
      const std::set<std::string> sources = inputs.sources_of(process);
      processes.emplace_back(
          Members{{"rank", process.info.rank == kNoRank ? Value() : Value(process.info.rank)},
                  {"pid", process.info.pid},
                  {"place", inputs.place_of(process)},
                  {"sources", List(sources.begin(), sources.end())}});
    }
    return kept_as_json(Members{{"tables", std::move(names)}, {"processes", std::move(processes)}});
  });
}

// One of the paths that give the same recording with no import, or null after the last.
const char* gputape_local_path(void* handle, size_t index) {
  const std::vector<std::string>& paths = (*static_cast<Handle*>(handle))->inputs.local_paths;
  return index < paths.size() ? paths[index].c_str() : nullptr;
}

const char* gputape_summary(void* handle, const char* by) {
  return null_on_error([&] {
    Reader& reader = **static_cast<Handle*>(handle);
    const GroupingOption grouping{by};
    const Analysis analysis(reader.inputs.recording, reader.inputs.filter, grouping.candidates());
    reader.tell_of_losses_once(analysis.stats_of_processes);
    return kept_as_json(summary_json(analysis, reader.inputs, grouping.choose(analysis)));
  });
}

// For a capsule whose destructor is gputape_free_capsule(). Without a handle it has no rows.
void* gputape_stream(void* handle, const char* name) {
  return null_on_error([&] {
    const auto table = std::ranges::find(tables::all(), name, &tables::Table::name);
    if (table == tables::all().end()) {
      std::vector<std::string> names;
      for (const tables::Table& known : tables::all()) names.emplace_back(known.name);
      throw UsageError(fmt::format("there is no table '{}'{}; the tables are {}", name,
                                   suggestion(name, names), fmt::join(names, ", ")));
    }
    if (handle == nullptr) {
      static const Recording nothing;
      static const Filter everything;
      return new arrow::Stream(tables::stream_of(*table, nothing, everything, {}));
    }
    const Handle reader = *static_cast<Handle*>(handle);
    return new arrow::Stream(
        tables::stream_of(*table, reader->inputs.recording, reader->inputs.filter,
                          std::bind_front(&Reader::tell_of_losses_once, reader), reader->columns));
  });
}

void gputape_free_capsule(void* capsule) {
  const std::unique_ptr<arrow::Stream> stream(
      static_cast<arrow::Stream*>(PyCapsule_GetPointer(capsule, "arrow_array_stream")));
  if (stream && stream->release != nullptr) stream->release(stream.get());
}

// So that `gputape sql` shows text as the other commands do.
const char* gputape_csv_cell(const char* text, size_t size) {
  return null_on_error([&] { return kept(csv_cell(std::string_view(text, size))); });
}
const char* gputape_printable(const char* text, size_t size) {
  return null_on_error([&] { return kept(printable({text, size})); });
}
}
#pragma GCC visibility pop
