// One rank's part in one step of a piece, worked out ahead. The rank offers bytes that it holds to
// some readers, and assembles what it holds next from some sources. Within a host those are posts
// on the ranks' boards; between hosts they are messages.
#pragma once

#include <vector>

#include "coll/ml/plan/host_grid.h"

namespace tutti::core {

struct Pass {
  // Of a post whose size only its writer knows.
  static constexpr Extent kAnySize = {0, std::numeric_limits<size_t>::max()};

  struct Reader {
    Presence* presence;
    int rank;
    Extent part;
  };

  struct Source {
    const Board::Peer* peer;   // Null between hosts.
    const Board::Slot* slots;  // Of this step.
    int rank;
    bool is_own;
    size_t skipped_bytes;  // Of the post; or where its own bytes start among those that it holds.
    size_t post_bytes;
    Extent place;
  };

  // Consecutive sources that are combined, or a stretch of one.
  struct Part {
    size_t source;
    size_t operands;
    size_t skipped_bytes;
    Extent place;
  };

  // A pass within the host; the ranks of a host number theirs alike.
  void Begin(const HostGrid& grid, unsigned its_step);
  void BeginCrossing(const HostGrid& grid);

  // This rank holds `mine`, and the ranks of `to` get their shares of that.
  void Offer(Extent mine, const Distribution& to);
  // Sources with the same `place` are operands.
  void Expect(const Board::Peer& peer, Extent theirs, Extent wanted, size_t place);
  // Between hosts. A message from this rank itself stands for bytes that it keeps.
  void ExpectMessage(int rank, Extent bytes, size_t place);
  // After the last source: this rank will hold `mine`. Where others read the same bytes, each
  // starts `turn` of the way into them.
  void Assemble(Extent mine, double turn = 0);

  bool crosses_network = false;
  unsigned step = 0;
  int own_rank = 0;
  Scope scope = Scope::kRank;

  Extent posted;  // Empty if there is no reader.
  Extent kept;    // Of those bytes, the ones that only this rank reads.
  bool distant = false;
  std::vector<Reader> readers;

  std::vector<Source> sources;
  std::vector<const Board::Slot*> flags;  // Of the other ranks' sources.
  size_t prefetched_bytes = 0;            // Of each.
  size_t first_prefetched = 0;            // The bytes before it come last.

  Extent result;
  std::vector<Part> parts;
  bool lands_in_result = false;  // Its messages can be received there.
  // Unless 0, each source is a table of so many lines, and their places give only their sizes. A
  // line of the result has that line of each in turn.
  size_t lines = 0;
};

}  // namespace tutti::core
