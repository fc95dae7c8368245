#include "coll/ml/plan/pass.h"

#include <algorithm>

namespace tutti::core {
namespace {

// So much is too short for the processor to notice a stream in time, and fits its first cache.
constexpr size_t kMaxPrefetchedBytes = 8 << 10;

// A host without boards has these in their place, so that its ranks only ever get messages.
const Board::Slot* EmptySlots() {
  static const std::array<Board::Slot, Board::kIndices> slots{};
  return slots.data();
}

}  // namespace

void Pass::Begin(const HostGrid& grid, unsigned its_step) {
  crosses_network = distant = false;
  step = its_step;
  own_rank = grid.members()[grid.member()].rank;
  scope = grid.scope();
  posted = kept = result = {};
  readers.clear();
  sources.clear();
  flags.clear();
  parts.clear();
  prefetched_bytes = first_prefetched = 0;
  lines = 0;
}

void Pass::BeginCrossing(const HostGrid& grid) {
  Begin(grid, 0);
  crosses_network = true;
  scope = Scope::kNetwork;
}

void Pass::Offer(Extent mine, const Distribution& to) {
  if (mine.empty()) return;
  for (const Share& share : to.shares) {
    const Extent part = Overlap(mine, to.offsets.Of(share.units));
    if (part.empty()) continue;
    for (const Board::Peer& peer : share.ranks) {
      if (peer.rank != own_rank) readers.push_back({peer.presence, peer.rank, part});
    }
  }
  if (readers.empty()) return;
  posted = mine;
  kept = to.exclusive ? Overlap(mine, to.mine) : Extent();
  distant = to.distant;
}

void Pass::Expect(const Board::Peer& peer, Extent theirs, Extent wanted, size_t place) {
  const bool is_own = peer.rank == own_rank;
  const Board::Slot* slots =
      peer.slots != nullptr ? peer.slots + Board::SlotNumber(step, 0) : EmptySlots();
  sources.push_back({&peer,
                     slots,
                     peer.rank,
                     is_own,
                     wanted.first - (is_own ? 0 : theirs.first),
                     theirs.size(),
                     {place, place + wanted.size()}});
  if (!is_own) flags.push_back(slots);
}

void Pass::ExpectMessage(int rank, Extent bytes, size_t place) {
  sources.push_back({nullptr,
                     nullptr,
                     rank,
                     rank == own_rank,
                     bytes.first,
                     bytes.size(),
                     {place, place + bytes.size()}});
}

void Pass::Assemble(Extent mine, double turn) {
  result = mine;
  size_t bytes = 0;
  bool any_outside_slot = false;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Source& source = sources[i];
    bytes += source.is_own ? 0 : source.place.size();
    any_outside_slot |= source.post_bytes > Board::Slot::kBytesBesideFlag;
    if (i != 0 && source.place == parts.back().place) {
      ++parts.back().operands;
    } else {
      parts.push_back({i, 1, 0, source.place});
    }
  }
  // The result may lie where the bytes that are being sent do.
  const auto is_in_the_way = [&](const Source& source) {
    return !source.is_own && std::ranges::any_of(readers, [&](const Reader& reader) {
      return !Overlap(reader.part, source.place).empty();
    });
  };
  lands_in_result = crosses_network && bytes != 0 && lines == 0 && parts.size() == sources.size() &&
                    std::ranges::none_of(sources, is_in_the_way);
  if (any_outside_slot) prefetched_bytes = bytes <= kMaxPrefetchedBytes ? bytes : kCacheLine;
  if (turn == 0 || lines != 0) return;
  const size_t skipped =
      static_cast<size_t>(turn * static_cast<double>(mine.size())) / kCacheLine * kCacheLine;
  if (bytes <= kMaxPrefetchedBytes) {
    if (sources.size() == 1) first_prefetched = skipped;
    return;
  }
  const size_t start = mine.first + skipped;
  const auto first = std::ranges::find_if(
      parts, [&](const Part& part) { return part.place.first <= start && start < part.place.end; });
  if (first == parts.end()) return;
  std::rotate(parts.begin(), first, parts.end());
  const Part whole = parts.front();
  if (whole.operands != 1 || start == whole.place.first) return;
  parts.front() = {whole.source, 1, start - whole.place.first, {start, whole.place.end}};
  parts.push_back({whole.source, 1, 0, {whole.place.first, start}});
}

}  // namespace tutti::core
