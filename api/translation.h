// From a public description of a call to the engine's. This is where sizes are checked, since only
// the API knows how long the caller's buffers are; the engine checks the rest.
#pragma once

#include "api/pooled_array.h"
#include "coll/ml/call/call.h"
#include "tutti/calls.h"

namespace tutti::detail {

constexpr bool IsMessage(Verb verb) { return verb == Verb::kSend || verb == Verb::kReceive; }

// Only the two messages lie among the collectives.
constexpr core::Collective CollectiveOf(Verb verb) {
  return static_cast<core::Collective>(static_cast<int>(verb) - (verb > Verb::kReceive ? 2 : 0));
}

// The buffer of a Send or Receive. Throws if it is not sound.
core::Buffer TranslateMessage(const Arguments& arguments);

// Made and destroyed under the engine lock. Throws if the buffers do not fit each other.
class CollectiveTranslation {
 public:
  CollectiveTranslation(const Arguments& arguments, int rank, int ranks,
                        const core::Neighborhood* neighbors, core::BlockPool& pool);

  const core::Call& call() const { return call_; }

 private:
  // One of the two buffers, with its name for errors.
  struct Side {
    const char* name;
    const Memory& memory;
    const Blocks* blocks;
    core::Buffer& buffer;
    PooledArray<core::Datatype::Block>& storage;
    size_t peers;  // For how many it has a block, if it has blocks.
  };

  void TranslateReduction(const Arguments& arguments, const Side& in, const Side& out);
  void TranslateExchange(const Side& single, const Side& many, bool has_many);
  void TranslateAlltoall(const Side& in, const Side& out);
  void TranslateOnEdges(Side in, Side out, const core::Neighborhood* neighbors);

  void TakeShares(const Side& input, std::span<const size_t> counts);
  void TakeBlocks(const Side& side) const;
  void TakeCountedBlocks(const Side& side, std::span<const size_t> counts,
                         std::span<const size_t> offsets) const;
  void TakeTypedBlocks(const Side& side, std::span<const Datatype::Block> typed) const;
  std::span<core::Datatype::Block> NewBlocks(const Side& side) const;
  size_t EqualShare(const Side& side) const;

  const char* PeerWord() const;
  void CheckOnePerPeer(const Side& side, const char* what, size_t entries) const;
  void CheckOwnBlock(const char* name, size_t bytes, const Side& many) const;
  void CheckApart(const Side& in, const Side& out) const;

  const int rank_;
  const size_t ranks_;
  core::BlockPool& pool_;
  core::Call call_;
  PooledArray<core::Datatype::Block> send_blocks_;
  PooledArray<core::Datatype::Block> receive_blocks_;
};

}  // namespace tutti::detail
