#include "tools/analysis/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "common/units.hpp"
#include "tools/analysis/kernel_names.hpp"

namespace gputape {

std::string Account::text() const {
  if (cause == Cause::Work) return readable_name(name);
  return wording_of(cause).text + (name.empty() ? "" : " (" + name + ")");
}

Accounts::Accounts(size_t limit) : limit_(limit) { index_of(Cause::Unknown, {}); }

uint32_t Accounts::index_of(Cause cause, std::string_view name) {
  constexpr size_t kLongestName = 2048;
  name = name.substr(0, kLongestName);
  auto& indexes = indexes_[static_cast<size_t>(cause)];
  size_t& count = counts_[cause == Cause::Work ? 1 : 0];
  if (count >= limit_ && !name.empty() && !indexes.contains(name)) name = "others";
  if (const auto found = indexes.find(name); found != indexes.end()) return found->second;
  ++count;
  accounts_.push_back({cause, std::string(name)});
  return indexes[std::string(name)] = static_cast<uint32_t>(accounts_.size() - 1);
}

std::vector<LedgerEntry> largest_first(const Ledger& ledger, const Accounts& accounts) {
  std::vector<LedgerEntry> entries;
  for (uint32_t index = 0; index < ledger.times.size(); ++index) {
    if (ledger.times[index] != 0) entries.push_back({accounts[index], ledger.times[index]});
  }
  std::ranges::stable_sort(entries, std::greater(), &LedgerEntry::time);
  return entries;
}

std::vector<Difference> differences(const Ledger& usual, const Accounts& usual_accounts,
                                    const Ledger& other, const Accounts& other_accounts) {
  std::map<std::pair<Cause, std::string_view>, Nanoseconds> more;
  const auto add = [&](const Ledger& ledger, const Accounts& accounts, int sign) {
    for (uint32_t index = 0; index < ledger.times.size(); ++index)
      more[{accounts[index].cause, accounts[index].name}] += sign * ledger.per_step(index);
  };
  add(usual, usual_accounts, -1);
  add(other, other_accounts, 1);
  std::vector<Difference> found;
  for (const auto& [account, time] : more) {
    if (time != 0) found.push_back({{account.first, std::string(account.second)}, time});
  }
  std::ranges::stable_sort(found, std::greater(), &Difference::more);
  return found;
}

std::string differences_text(const std::vector<Difference>& found, Nanoseconds excess) {
  constexpr size_t kMostNamed = 3;
  std::string text;
  for (const Difference& difference : std::span(found).first(std::min(kMostNamed, found.size()))) {
    if (difference.more <= 0 || difference.more < excess / 8) break;
    text += fmt::format("{}+{} {}", text.empty() ? "" : ", ", duration_text(difference.more),
                        difference.account.text());
  }
  return text;
}

}  // namespace gputape
