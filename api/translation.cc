#include "api/translation.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "api/access.h"
#include "api/errors.h"
#include "coll/ml/call/neighborhood.h"

namespace tutti::detail {
namespace {

using core::Holds;

// The public enumerations are frozen, and the engine's follow their order.
static_assert(static_cast<size_t>(Verb::kSend) == core::kGlobalCollectiveCount);
static_assert(static_cast<int>(Operator::kMaxLoc) == static_cast<int>(core::Operator::kMaxLoc));

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void RefuseWith(const char* call, Pieces... pieces) {
  Refuse(call, absl::StrCat(pieces...));
}

bool IsInPlace(const Memory& memory) { return memory.type == nullptr; }

const core::Datatype& TypeOf(const Memory& memory) {
  return *static_cast<const core::Datatype*>(memory.type);
}

bool Fits(const core::Datatype::Block& block, size_t bytes) {
  const core::Datatype& type = *block.type;
  if (block.count == 0 || type.size() == 0) return true;
  ptrdiff_t reach = 0;  // From the first item to the last.
  if (__builtin_mul_overflow(block.count - 1, type.extent(), &reach)) return false;
  const __int128 first = __int128{block.displacement} + type.true_lower_bound();
  return first + std::min<ptrdiff_t>(reach, 0) >= 0 &&
         first + std::max<ptrdiff_t>(reach, 0) + type.true_extent() <= bytes;
}

core::Buffer WholeOf(const char* call, const char* name, const Memory& memory) {
  if (IsInPlace(memory)) RefuseWith(call, name, " cannot be kInPlace; give a buffer");
  if (!Fits({0, memory.count, &TypeOf(memory)}, memory.bytes)) {
    RefuseWith(call, "the ", memory.count, " items of ", name, " reach outside its ", memory.bytes,
               " bytes; give a larger range or another datatype");
  }
  return {.base = memory.base, .count = memory.count, .type = &TypeOf(memory)};
}

const core::Operation* OperationOf(const Arguments& arguments) {
  if (arguments.user_operation != nullptr) {
    return static_cast<const core::Operation*>(arguments.user_operation);
  }
  return &core::Operation::Of(static_cast<core::Operator>(arguments.predefined));
}

}  // namespace

core::Buffer TranslateMessage(const Arguments& arguments) {
  return arguments.verb == Verb::kSend ? WholeOf("Send", "in", arguments.in)
                                       : WholeOf("Receive", "out", arguments.in);
}

CollectiveTranslation::CollectiveTranslation(const Arguments& arguments, int rank, int ranks,
                                             const core::Neighborhood* neighbors,
                                             core::BlockPool& pool)
    : rank_(rank),
      ranks_(ranks),
      pool_(pool),
      call_{.collective = CollectiveOf(arguments.verb),
            .root = arguments.rank,
            .name = TraitsOf(CollectiveOf(arguments.verb)).api_name} {
  const Side in = {"in", arguments.in, arguments.in_blocks, call_.send, send_blocks_, ranks_};
  const Side out = {"out",         arguments.out,   arguments.out_blocks,
                    call_.receive, receive_blocks_, ranks_};
  const core::CollectiveTraits& traits = TraitsOf(call_.collective);
  if (traits.input == Holds::kNothing) {
    if (traits.output != Holds::kNothing) call_.receive = WholeOf(call_.name, "data", out.memory);
    return;
  }
  if (traits.reduces) {
    TranslateReduction(arguments, in, out);
  } else if (IsNeighborhood(call_.collective)) {
    TranslateOnEdges(in, out, neighbors);
  } else if (traits.input == Holds::kOneBlock) {
    TranslateExchange(in, out, GetsResult(call_.collective, rank, call_.root));
  } else if (traits.output == Holds::kOneBlock) {
    TranslateExchange(out, in, Contributes(call_.collective, rank, call_.root));
  } else {
    TranslateAlltoall(in, out);
  }
  if (!core::IsRooted(call_.collective) || rank == call_.root) CheckApart(in, out);
}

void CollectiveTranslation::TranslateReduction(const Arguments& arguments, const Side& in,
                                               const Side& out) {
  const bool in_place = IsInPlace(in.memory);
  const bool gets_result = !IsRooted(call_.collective) || rank_ == call_.root;
  const Side& input = in_place ? out : in;
  call_.operation = OperationOf(arguments);
  call_.in_place = in_place && gets_result;
  call_.receive = WholeOf(call_.name, input.name, input.memory);
  if (!call_.in_place) call_.send.base = input.memory.base;
  const Holds shares = TraitsOf(call_.collective).input;
  if (shares == Holds::kEqualBlocks) call_.receive.count = EqualShare(input);
  if (shares == Holds::kUnequalBlocks) TakeShares(input, *arguments.shares);
  if (!gets_result) call_.receive.base = nullptr;
  if (!gets_result || in_place) return;

  const core::Buffer result = WholeOf(call_.name, out.name, out.memory);
  if (result.type != call_.receive.type) {
    Refuse(call_.name, "in and out have different datatypes; give both the same one");
  }
  if (result.count != call_.receive.count) {
    RefuseWith(call_.name, "out has ", result.count, " items, but must have ", call_.receive.count,
               " to hold the result");
  }
  call_.receive.base = result.base;
}

void CollectiveTranslation::TakeShares(const Side& input, std::span<const size_t> counts) {
  TakeCountedBlocks({input.name, input.memory, nullptr, call_.receive, receive_blocks_, ranks_},
                    counts, {});
  size_t total = 0;
  for (const size_t count : counts) total += count;
  if (total != input.memory.count) {
    RefuseWith(call_.name, "counts add up to ", total, ", but must cover the ", input.memory.count,
               " items of ", input.name);
  }
  call_.receive.count = counts[rank_];
}

// `single` is this rank's block, and `many` holds every rank's if this rank `has_many`.
void CollectiveTranslation::TranslateExchange(const Side& single, const Side& many, bool has_many) {
  call_.in_place = IsInPlace(single.memory);
  if (call_.in_place && !has_many) {
    RefuseWith(call_.name, "rank ", rank_, " passed kInPlace, which only the root (", call_.root,
               ") may");
  }
  if (has_many) TakeBlocks(many);
  if (call_.in_place) return;
  single.buffer = WholeOf(call_.name, single.name, single.memory);
  if (has_many) CheckOwnBlock(single.name, single.buffer.Whole().size(), many);
}

void CollectiveTranslation::TranslateAlltoall(const Side& in, const Side& out) {
  call_.in_place = IsInPlace(in.memory);
  TakeBlocks(out);
  if (call_.in_place) return;
  TakeBlocks(in);
  CheckOwnBlock("its block of in", in.buffer.Block(rank_).size(), out);
}

void CollectiveTranslation::TranslateOnEdges(Side in, Side out,
                                             const core::Neighborhood* neighbors) {
  if (neighbors == nullptr) {
    Refuse(call_.name, "the communicator has no neighbours; make one by WithNeighbors or OnGrid");
  }
  call_.neighbors = neighbors;
  in.peers = neighbors->destinations.size();
  out.peers = neighbors->sources.size();
  if (call_.sends_one_block()) {
    in.buffer = WholeOf(call_.name, in.name, in.memory);
  } else {
    TakeBlocks(in);
  }
  TakeBlocks(out);
  for (const core::SelfEdge& edge : neighbors->to_self) {
    const size_t sent = call_.OutgoingBlock(edge.send_block).size();
    const size_t room = out.buffer.Block(edge.receive_block).size();
    if (sent == room) continue;
    RefuseWith(call_.name, "this rank sends itself ", sent, " bytes, and block ",
               edge.receive_block, " of out has ", room, "; they must be equal");
  }
}

void CollectiveTranslation::TakeBlocks(const Side& side) const {
  side.buffer = WholeOf(call_.name, side.name, side.memory);
  if (side.blocks == nullptr) {
    side.buffer.count = EqualShare(side);
  } else if (const auto typed = Access::TypedOf(*side.blocks); !typed.empty()) {
    TakeTypedBlocks(side, typed);
  } else {
    TakeCountedBlocks(side, Access::CountsOf(*side.blocks), Access::OffsetsOf(*side.blocks));
  }
}

void CollectiveTranslation::TakeCountedBlocks(const Side& side, std::span<const size_t> counts,
                                              std::span<const size_t> offsets) const {
  CheckOnePerPeer(side, "counts", counts.size());
  if (!offsets.empty()) CheckOnePerPeer(side, "offsets", offsets.size());
  const std::span<core::Datatype::Block> blocks = NewBlocks(side);
  const core::Datatype& type = TypeOf(side.memory);
  const size_t items = side.memory.count;
  size_t offset = 0;
  for (size_t peer = 0; peer < side.peers; offset += counts[peer++]) {
    if (!offsets.empty()) offset = counts[peer] == 0 ? 0 : offsets[peer];
    if (offset > items || counts[peer] > items - offset) {
      RefuseWith(call_.name, "the block of ", PeerWord(), " ", peer, " (", counts[peer],
                 " items at ", offset, ") must lie within the ", items, " items of ", side.name);
    }
    blocks[peer] = {static_cast<ptrdiff_t>(offset * type.extent()), counts[peer], &type};
  }
}

void CollectiveTranslation::TakeTypedBlocks(const Side& side,
                                            std::span<const Datatype::Block> typed) const {
  CheckOnePerPeer(side, "blocks", typed.size());
  const std::span<core::Datatype::Block> blocks = NewBlocks(side);
  for (size_t peer = 0; peer < side.peers; ++peer) {
    blocks[peer] = {typed[peer].offset, typed[peer].count, &Access::Of(typed[peer].type)};
    if (!Fits(blocks[peer], side.memory.bytes)) {
      RefuseWith(call_.name, "the block of ", PeerWord(), " ", peer, " must lie within the ",
                 side.memory.bytes, " bytes of ", side.name);
    }
  }
}

std::span<core::Datatype::Block> CollectiveTranslation::NewBlocks(const Side& side) const {
  side.storage = {pool_, side.peers};
  side.buffer.blocks = side.storage.span();
  return side.storage.span();
}

size_t CollectiveTranslation::EqualShare(const Side& side) const {
  if (side.peers == 0) return 0;
  if (side.memory.count % side.peers != 0) {
    RefuseWith(call_.name, side.name, " has ", side.memory.count,
               " items, but must have an equal number for each of the ", side.peers, " ",
               PeerWord(), "s");
  }
  return side.memory.count / side.peers;
}

const char* CollectiveTranslation::PeerWord() const {
  return call_.neighbors != nullptr ? "neighbour" : "rank";
}

void CollectiveTranslation::CheckOnePerPeer(const Side& side, const char* what,
                                            size_t entries) const {
  if (entries == side.peers) return;
  RefuseWith(call_.name, side.name, " has ", entries, " ", what,
             ", but must have one for each of the ", side.peers, " ", PeerWord(), "s");
}

void CollectiveTranslation::CheckOwnBlock(const char* name, size_t bytes, const Side& many) const {
  const size_t block_bytes = many.buffer.Block(rank_).size();
  if (bytes == block_bytes) return;
  RefuseWith(call_.name, "this rank's block of ", many.name, " has ", block_bytes, " bytes and ",
             name, " has ", bytes, "; they must be equal");
}

// Buffers with gaps or blocks may share a range and still lie apart, so they go unchecked.
void CollectiveTranslation::CheckApart(const Side& in, const Side& out) const {
  const auto is_dense = [](const Side& side) {
    return side.memory.bytes != 0 && side.blocks == nullptr &&
           side.memory.count * TypeOf(side.memory).size() == side.memory.bytes;
  };
  const auto in_start = reinterpret_cast<uintptr_t>(in.memory.base);
  const auto out_start = reinterpret_cast<uintptr_t>(out.memory.base);
  if (in_start < out_start + out.memory.bytes && out_start < in_start + in.memory.bytes &&
      is_dense(in) && is_dense(out)) {
    Refuse(call_.name, "in and out overlap; give separate buffers, or kInPlace");
  }
}

}  // namespace tutti::detail
