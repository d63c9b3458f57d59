#pragma once

#include <future>
#include <memory>
#include <unordered_map>

#include "tools/recording/recording.hpp"

namespace gputape {

// The blocks of a process that are decoded before their turn.
class BlocksAhead {
 public:
  explicit BlocksAhead(const ProcessRecording& process) : process_(process) {}

  // Decodes it on another thread, if that is worth it and no block is ahead already.
  void start(const BlockEntry& entry);
  // These two decode it now, unless that has been done, and throw segment::DamagedBlock. The first
  // keeps it for the second.
  const segment::DecodedBlock& peek(const BlockEntry& entry);
  std::unique_ptr<segment::DecodedBlock> take(const BlockEntry& entry);

 private:
  const ProcessRecording& process_;
  std::unordered_map<const BlockEntry*, std::future<std::unique_ptr<segment::DecodedBlock>>> ahead_;
};

}  // namespace gputape
