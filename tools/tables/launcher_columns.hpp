#pragma once

#include "tools/tables/table.hpp"

namespace gputape::tables {

inline std::string_view part_of(const Site* site, std::string Site::* part) {
  return site != nullptr ? site->*part : std::string_view();
}

// For rows that have `launcher`, which may be null, and `ranges`.
template <class Row>
void add_launcher(Columns<Row>& columns) {
  const auto of_site = [](std::string Site::* part) {
    return [part](const Row& row) {
      return part_of(row.launcher != nullptr ? row.launcher->site.get() : nullptr, part);
    };
  };
  columns
      .add("operator",
           [](const Row& row) {
             return row.launcher != nullptr && row.launcher->op ? row.launcher->op->name
                                                                : std::string_view();
           })
      .add("module", of_site(&Site::module))
      .add("line", of_site(&Site::line))
      .add("range",
           [](const Row& row) { return row.ranges ? row.ranges->name : std::string_view(); })
      .add("is_backward",
           [](const Row& row) { return row.launcher != nullptr && row.launcher->is_backward; })
      .add("is_inferred",
           [](const Row& row) { return row.launcher != nullptr && row.launcher->is_inferred; });
}

}  // namespace gputape::tables
