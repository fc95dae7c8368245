// The input is all that a launcher answers to a rank, which greets it and makes one exchange.
#include <sys/socket.h>

#include <cstdint>
#include <cstdlib>

#include "bootstrap/pmi_client.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace core = tutti::core;
  constexpr int kRanks = 2;
  int ends[2];
  // The rank fails rather than waits when nobody reads its requests.
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0) std::abort();
  const core::FileDescriptor launcher(ends[0]);
  send(launcher.get(), data, size, 0);
  shutdown(launcher.get(), SHUT_WR);
  const auto client = core::ConnectToPmi(core::FileDescriptor(ends[1]), 0, kRanks);
  if (!client.ok()) return 0;
  const auto first = [](core::OutOfBand::Parts parts) {
    if (parts.size() != kRanks) std::abort();
    return parts.front();
  };
  const auto summary = (*client)->Exchange("mine", first, /*reads=*/true);
  if (summary.ok() && *summary != "mine") std::abort();
  return 0;
}
