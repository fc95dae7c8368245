// The input is a watchdog's note. What is accepted must name only ranks of the job, and must
// survive another trip.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "diagnostics/watchdog/control_message.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace core = tutti::core;
  constexpr int kRanks = 1000;
  std::string bytes(data, data + size);
  std::ranges::replace(bytes, '\n', '\0');  // So that the seed is a text file.
  const std::optional<core::ControlMessage> message = core::DecodeControlMessage(bytes, kRanks);
  if (!message) return 0;
  const bool in_job =
      std::ranges::all_of(message->ranks, [](int r) { return r >= 0 && r < kRanks; });
  if (!in_job ||
      core::DecodeControlMessage(core::EncodeControlMessage(*message), kRanks) != message)
    std::abort();
  return 0;
}
