#pragma once

// The input of the recording and answers fuzzers. A mutation would break a real segment's
// checksums, so the input holds bare payloads, and the target compresses and frames them:
//
//   one byte of options, then for each block: kFrameStart, one byte of flags, and its bytes

#include <string>
#include <string_view>
#include <vector>

namespace gputape::fuzz {

// Not a length, which any insertion would falsify.
constexpr std::string_view kFrameStart = "\n--\n";

// Options.
constexpr char kToPerfetto = 1;
constexpr char kInParts = 2;
constexpr char kMiddleThird = 4;  // Of the recording's time.

// Flags.
constexpr char kHoldsFacts = 1;
constexpr char kOfSecondProcess = 2;
constexpr char kStartsSegment = 4;
constexpr char kFollowsLostBlock = 8;
constexpr char kHasClockPair = 16;  // Its bytes begin with one.
constexpr char kHasOwnHeader = 32;  // Its bytes begin with a BlockHeader, which may tell lies.
constexpr char kIsUnframed = 64;    // Its bytes go into the file as they are.
constexpr char kIsNote = '\x80';    // Its bytes are the files that lie beside the segments.

// For the input after its options. The files are in one folder, and last until the next call.
std::vector<std::string> write_segments(std::string_view frames);

}  // namespace gputape::fuzz
