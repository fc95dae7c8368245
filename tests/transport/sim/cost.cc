#include "tests/transport/sim/cost.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <iostream>

namespace tutti::core {
namespace {

using enum Collective;

constexpr size_t kPieceBytes = 128 << 10;
constexpr size_t kBytesPerGap = 2000;
constexpr size_t kLabelBytes = 12;

bool HasBlocks(Collective collective) { return collective >= kReduceScatterBlock; }
bool Scans(Collective collective) { return collective == kScan || collective == kExscan; }
bool HasLabels(Collective collective) {
  return HasUnequalBlocks(collective) && !IsSelectedBySize(collective);
}

// What some host's link has to carry in one direction, whatever the algorithm.
size_t LeastLinkBytes(Collective collective, size_t n, size_t hosts, size_t local) {
  if (collective == kAllreduce) return 2 * n * (hosts - 1) / hosts;
  if (!HasBlocks(collective)) return hosts > 1 ? n : 0;
  return (hosts - 1) * local * n * (collective >= kAlltoall ? local : 1);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Cost& cost) {
  return stream << cost.crossings << " crossings, " << cost.link_bytes << " B in "
                << cost.link_messages << " messages on a link, " << cost.work
                << " B of work for a rank";
}

size_t WorkOf(const Pass& pass) {
  if (pass.crosses_network) return 0;
  size_t work = pass.posted.size();
  for (const Pass::Source& source : pass.sources)
    work += kPostBytes + (source.post_bytes == Pass::kAnySize.size() ? 0 : source.place.size());
  return work;
}

size_t LargeBytes(Collective collective, size_t ranks) {
  return HasBlocks(collective) ? std::max<size_t>((256 << 10) / ranks / 8 * 8, 64) : 512 << 10;
}

void ExpectWithinBounds(const Cost& cost, Collective collective, size_t bytes, size_t hosts,
                        size_t local) {
  std::cout << hosts << " x " << local << ", " << NameOf(collective) << " of " << bytes
            << " B: " << cost << "\n";
  SCOPED_TRACE(testing::Message() << NameOf(collective) << " of " << bytes << " B");
  const size_t n = bytes + (HasLabels(collective) ? kLabelBytes : 0);
  const size_t whole = HasBlocks(collective) ? n * hosts * local : n;
  const size_t least = LeastLinkBytes(collective, n, hosts, local);
  const bool is_small = bytes <= 8;
  const bool to_each_host = collective >= kAlltoall || HasLabels(collective);
  // A crossing takes as long as some 20 messages, or 10 where one rank has to send them all.
  const auto rounds =
      static_cast<size_t>(std::ceil(std::log(hosts) / std::log(local == 1 ? 12 : 24)));
  const size_t pieces = whole / kPieceBytes + 1;
  const size_t depth = std::bit_width(hosts);
  const size_t in_a_piece = to_each_host ? 1
                            : is_small   ? rounds
                                         : 2 * (Scans(collective) ? depth : rounds);
  EXPECT_LE(cost.crossings, in_a_piece * (pieces / 4 + 1));
  // A scan of a few pieces is over sooner by doubling than along a tree.
  const size_t most_bytes =
      Scans(collective) ? (pieces < 8 ? depth : 3) * least : least * (is_small ? 6 : 5) / 4;
  EXPECT_LE(cost.link_bytes, is_small && !HasBlocks(collective) ? 24 * rounds * n : most_bytes);
  // Beyond a few, a message is large enough to be worth its gap.
  EXPECT_LE(cost.link_messages, (to_each_host ? std::max(hosts, local) : 24 * rounds) +
                                    2 * cost.link_bytes / kBytesPerGap);
  // A few copies of what its own buffers hold. A scan reads an operand from each row, and from each
  // rank of its own; and a lane of an alltoall works for the ranks that are none.
  const size_t copies = Scans(collective)                      ? local / 8 + 12
                        : collective >= kAlltoall && hosts > 1 ? 4 + 4 * local / hosts
                                                               : 5;
  EXPECT_LE(cost.work, (is_small ? 32 : copies) * whole + 3 * pieces * (local + 8) * kPostBytes);
}

}  // namespace tutti::core
