// Scratch memory that holds a block for each of some ranks, in the order of the tree. There every
// subtree's blocks are adjacent, so they travel as one message.
#pragma once

#include "coll/ml/run/level.h"

namespace tutti::core {

class PackedBlocks {
 public:
  // Blocks of one size.
  PackedBlocks(const Fragment& fragment, Interval held, size_t block_bytes)
      : first_(held.first),
        block_bytes_(block_bytes),
        bytes_(fragment.Scratch((held.end - held.first) * block_bytes)) {}

  // For all ranks, the fragment's windows on the blocks of `buffer`.
  PackedBlocks(const Fragment& fragment, const Buffer& buffer);

  Convertor Run(Interval positions) const {
    const size_t begin = OffsetOf(positions.first);
    return {bytes_.data() + begin, OffsetOf(positions.end) - begin};
  }
  Convertor At(int position) const { return Run({position, position + 1}); }

 private:
  size_t OffsetOf(int position) const {
    if (offsets_.data() == nullptr) return (position - first_) * block_bytes_;
    return reinterpret_cast<const size_t*>(offsets_.data())[position];
  }

  int first_ = 0;
  size_t block_bytes_ = 0;
  PooledBytes offsets_;  // Null if all have block_bytes_.
  PooledBytes bytes_;
};

// Bring a level's blocks to its root, and take them from there to their members' leaders.
Task GatherBlocks(Level level, const PackedBlocks& blocks);
Task ScatterBlocks(Level level, const PackedBlocks& blocks);

}  // namespace tutti::core
