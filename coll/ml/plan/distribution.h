// Which ranks of a host have which part of a piece's packed bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "transport/board.h"

namespace tutti::core {

// Bytes or units, from `first` up to but not including `end`.
struct Extent {
  size_t size() const { return end - first; }
  bool empty() const { return end <= first; }
  bool operator==(const Extent&) const = default;

  size_t first = 0;
  size_t end = 0;
};

inline Extent Overlap(Extent a, Extent b) {
  return {std::max(a.first, b.first), std::min(a.end, b.end)};
}

// Where each of some units, such as slices or blocks, starts. By default a unit is a byte.
struct Offsets {
  // Nearly equal slices, cut at multiples of `grain`. The last ones may be short or empty.
  static Offsets Even(Extent whole, size_t slices, size_t grain) {
    const size_t round = slices * grain;
    return {whole.first, (whole.size() + round - 1) / round * grain, whole.end};
  }

  size_t At(size_t unit) const {
    return table != nullptr ? table[unit] : std::min(origin + unit * step, limit);
  }
  Extent Of(Extent units) const { return {At(units.first), At(units.end)}; }
  Extent Of(size_t unit) const { return Of({unit, unit + 1}); }
  // With `unit` as the first.
  Offsets From(size_t unit) const {
    return {origin + unit * step, step, limit, table != nullptr ? table + unit : nullptr};
  }

  size_t origin = 0;
  size_t step = 1;
  size_t limit = std::numeric_limits<size_t>::max();
  const size_t* table = nullptr;
};

// Each of these ranks has, or wants, all of these units.
struct Share {
  Extent units;
  std::span<const Board::Peer> ranks;
};

// Where several ranks have the same bytes they are operands, to be combined in the order given.
// Their shares are then adjacent.
struct Distribution {
  std::span<const Share> shares;
  Offsets offsets;
  Extent mine;             // In bytes.
  bool exclusive = false;  // No other rank has any of `mine`.
  bool distant = false;    // Not all who post for these ranks share a cache with them.
};

// A distribution of any number of bytes.
struct Division {
  Distribution By(const Offsets& offsets) const {
    return {shares, offsets, offsets.Of(mine), exclusive, distant};
  }
  // For a division with one unit.
  Distribution Whole(size_t bytes) const {
    return {shares, {0, bytes}, {0, mine.end * bytes}, exclusive, distant};
  }
  // For one whose shares are units 0, 1, 2 and so on. Only the first `slices` get any bytes.
  Distribution Even(size_t bytes, size_t slices, size_t grain) const {
    Distribution even = By(Offsets::Even({0, bytes}, slices, grain));
    even.shares = even.shares.first(slices);
    return even;
  }

  std::vector<Share> shares;
  Extent mine;  // In units.
  bool exclusive = false;
  bool distant = false;
};

}  // namespace tutti::core
