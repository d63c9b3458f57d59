// The bookkeeping of where time goes.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tools/analysis/causes.hpp"
#include "writers/records/timed.hpp"

namespace gputape {

// Something that time goes to.
struct Account {
  // "waiting for the DataLoader (NAME)", or a kernel's short name.
  [[nodiscard]] std::string text() const;

  Cause cause;
  std::string name;
};

// Numbers the accounts of one process. Beyond a limit, the new names of a cause share one.
class Accounts {
 public:
  explicit Accounts(size_t limit);

  // 0 is the unknown one.
  uint32_t index_of(Cause cause, std::string_view name);
  [[nodiscard]] const Account& operator[](uint32_t index) const { return accounts_[index]; }
  [[nodiscard]] size_t size() const { return accounts_.size(); }

 private:
  size_t limit_;
  std::array<size_t, 2> counts_{};  // Of idle time's accounts, and of work's.
  std::vector<Account> accounts_;
  std::array<std::map<std::string, uint32_t, std::less<>>, static_cast<size_t>(Cause::Work) + 1>
      indexes_;
};

// Time by account.
struct Ledger {
  void add(uint32_t account, Nanoseconds time) {
    if (account >= times.size()) times.resize(account + 1);
    times[account] += time;
  }
  void add(const Ledger& other) {
    for (uint32_t account = 0; account < other.times.size(); ++account)
      add(account, other.times[account]);
    steps += other.steps;
  }
  [[nodiscard]] Nanoseconds per_step(uint32_t account) const {
    return account < times.size() && steps != 0 ? times[account] / static_cast<Nanoseconds>(steps)
                                                : 0;
  }

  std::vector<Nanoseconds> times;
  uint64_t steps = 0;
};

struct LedgerEntry {
  Account account;
  Nanoseconds time;
};
// The largest first, without those that have no time.
std::vector<LedgerEntry> largest_first(const Ledger& ledger, const Accounts& accounts);

// What takes longer in one step, or in one kind of step, than in another.
struct Difference {
  Account account;
  Nanoseconds more;
};
// The largest first. The ledgers may be of two processes.
std::vector<Difference> differences(const Ledger& usual, const Accounts& usual_accounts,
                                    const Ledger& other, const Accounts& other_accounts);
// The few that explain most of `excess`, as "+1.20 s Python garbage collection". Empty if none
// does.
std::string differences_text(const std::vector<Difference>& found, Nanoseconds excess);

}  // namespace gputape
