// The arguments of a collective call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "coll/ml/call/traits.h"
#include "datatype/convertor.h"
#include "datatype/datatype.h"
#include "datatype/operation.h"

namespace tutti::core {

struct Neighborhood;

enum class CallForm : uint8_t { kBlocking, kNonblocking, kPersistent };
const char* NameOf(CallForm form);
// What follows "MPI_": "Iallreduce", "Bcast_init".
std::string MpiNameOf(Collective collective, CallForm form);

// `count` items of `type`; or, where the call has a block for each rank, that many per block; or,
// in a v form, `blocks`, whose displacements are in bytes.
struct Buffer {
  const void* base = nullptr;
  size_t count = 0;
  const Datatype* type = nullptr;
  std::span<const Datatype::Block> blocks;

  // See Call::CopyFields.
  [[gnu::always_inline]] void CopyFields(const Buffer& other) {
    base = other.base;
    count = other.count;
    type = other.type;
    blocks = {other.blocks.data(), other.blocks.size()};
  }

  size_t Bytes() const { return type == nullptr ? 0 : count * type->size(); }
  Convertor Whole() const { return {base, count, *type}; }

  [[gnu::always_inline]] Convertor Block(int rank) const {
    if (blocks.empty()) {
      const auto stride = static_cast<ptrdiff_t>(count) * type->extent();
      return {Convertor::Displace(base, rank * stride), count, *type};
    }
    const Datatype::Block& block = blocks[rank];
    return {Convertor::Displace(base, block.displacement), block.count, *block.type};
  }
};

// Arguments mean what they do in MPI. Leave a buffer empty, with a null type, where MPI ignores it.
//  - A broadcast's buffer is `receive`.
//  - A reduction has its count and type in `receive` on every rank, even one that gets no result,
//    and only `base` in `send`. For kReduceScatter, `receive.type` is set and `receive.blocks` are
//    the ranks' shares of the input, end to end.
//  - With `in_place`, `send` is empty; but at the root of a scatter, `receive` is.
//  - A neighbourhood collective has a block for each entry of `neighbors`, which are those of its
//    communicator. A buffer that no edge uses may be empty.
// The request copies `blocks`, and keeps the types and the operation alive.
struct Call {
  // An assignment would load in pairs what was just stored singly, and stall the processor.
  [[gnu::always_inline]] void CopyFields(const Call& other) {
    collective = other.collective;
    in_place = other.in_place;
    root = other.root;
    send.CopyFields(other.send);
    receive.CopyFields(other.receive);
    operation = other.operation;
    name = other.name;
    neighbors = other.neighbors;
    site = other.site;
  }

  // For a function that is out of line. A call whose address nobody has can stay in registers.
  [[gnu::always_inline]] Call Copy() const {
    Call copy;
    copy.CopyFields(*this);
    return copy;
  }

  // Of a neighbourhood collective: what goes to destinations[block].
  Convertor OutgoingBlock(int block) const {
    return sends_one_block() ? send.Whole() : send.Block(block);
  }
  bool sends_one_block() const { return TraitsOf(collective).input == Holds::kOneBlock; }

  Collective collective = Collective::kBarrier;
  bool in_place = false;
  int root = 0;
  Buffer send;
  Buffer receive;
  const Operation* operation = nullptr;  // Only in a reduction.
  const char* name = nullptr;  // A literal for reports, such as "MPI_Iallreduce". Required.
  const Neighborhood* neighbors = nullptr;
  const void* site = nullptr;  // For reports: the return address into the program.
};

inline bool ScattersSums(Collective collective) {
  return Reduces(collective) && TraitsOf(collective).input != Holds::kOneBlock;
}

// Programs pass one struct as so many bytes, so a user's operation on a predefined type must see
// the whole buffer.
inline bool IsIndivisible(const Call& reduction) {
  return reduction.operation->kind() == Operator::kUser && !IsCounted(reduction.receive.type) &&
         !ScattersSums(reduction.collective);
}

// In packed bytes.
struct CallSize {
  size_t length;    // Of the message, or of the longest block.
  size_t selected;  // What rules see. Every rank knows it alike.
};

CallSize MeasureUnequalBlocks(const Call& call, int ranks);

[[gnu::always_inline]] inline CallSize Measure(const Call& call, int ranks) {
  if (HasUnequalBlocks(call.collective)) return MeasureUnequalBlocks(call.Copy(), ranks);
  const size_t bytes = std::max(call.send.Bytes(), call.receive.Bytes());
  return {bytes, bytes};
}

}  // namespace tutti::core
