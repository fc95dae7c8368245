// Turns the arguments of an MPI collective into the engine's Call, and checks them on the way.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/block_pool.h"
#include "coll/ml/call/call.h"
#include "coll/ml/call/neighborhood.h"
#include "mpi/calls/invocation.h"
#include "mpi/session.h"

namespace tutti::core::mpi {

// Where the blocks of a call lie, if they are unequal.
struct BlockList {
  static constexpr size_t kFew = 8;

  alignas(Datatype::Block) std::array<std::byte, kFew * sizeof(Datatype::Block)> few;
  PooledBytes many;
};

struct BlockLists {
  BlockList send;
  BlockList receive;
};

// After a bad argument it carries on with harmless values, so it needs no error paths. Its common
// parts are inline, where a caller that knows its collective keeps only those that apply.
class CallBuilder {
 public:
  // `neighbors` is for a neighbourhood collective.
  CallBuilder(Session& state, int rank, int ranks, const char* name, const Neighborhood* neighbors)
      : session_(state), rank_(rank), ranks_(ranks), name_(name), neighbors_(neighbors) {}

  // Looks only at the arguments that are significant on this rank. A reduction that comes out
  // without an operation is for the native MPI.
  [[gnu::always_inline]] Call Translate(const Invocation& given, BlockLists& lists) {
    const CollectiveTraits& traits = TraitsOf(given.collective);
    Call call = {.collective = given.collective, .root = given.root};
    if (traits.reduces) {
      TranslateReduction(given, lists, call);
    } else if (traits.flow == DataFlow::kAlongEdges) {
      TranslateOnEdges(given, lists, call);
    } else if (traits.flow == DataFlow::kFromRoot) {
      TranslateFromRoot(given, lists, call);
    } else if (traits.output != Holds::kNothing) {
      TranslateExchange(given, lists, call);
    }
    call.name = NameOf(given.entry);
    call.site = given.site;
    return call;
  }

  // For a call that touches no data. Decoding a type would take many times as long as the call.
  void TakeNewTypesAsBytes() { decodes_types_ = false; }

  const absl::Status& error() const { return error_; }
  // Ranks in another role find nothing wrong with the same arguments, and go ahead.
  bool refuses_alone() const { return refuses_alone_; }

 private:
  [[gnu::always_inline]] void TranslateReduction(const Invocation& given, BlockLists& lists,
                                                 Call& call) {
    const void* input = given.input.base;
    const void* output = given.output.base;
    MPI_Datatype type = given.output.type;
    MPI_Count count = given.output.count;
    // Ranks that get nothing refuse one buffer for both where the others do.
    bool others_get_data = false;
    if (TraitsOf(call.collective).input == Holds::kUnequalBlocks) {
      call.receive.blocks = Shares(given.output.counts, type, lists.receive);
      count = call.receive.blocks.empty() ? 0 : given.output.counts[rank_];
      others_get_data = std::ranges::any_of(call.receive.blocks, &Datatype::Block::count);
    }
    const bool one_buffer = input == MPI_IN_PLACE || input == output;
    const bool uses_output =
        GetsResult(call.collective, rank_, call.root) || (!IsRooted(call.collective) && one_buffer);
    call.in_place = uses_output && one_buffer;
    call.send.base = call.in_place ? nullptr : input;
    call.receive.base = uses_output ? output : nullptr;
    const size_t items = call.receive.count = CountOf(count);
    const Datatype& item = *(call.receive.type = &TypeOf(type, count));
    if (!uses_output || input != MPI_IN_PLACE) CheckAddress(input, items, item);
    call.operation = OperationOn(given.operation, type, item);
    if (!uses_output) return;
    const bool others_go_ahead = IsRooted(call.collective) && input != MPI_IN_PLACE && error_.ok();
    if (input == output) CheckAlias(call.collective, input, others_get_data ? 1 : items);
    CheckAddress(output, items, item);
    if (others_go_ahead) refuses_alone_ = !error_.ok();
  }

  // The arguments of a direction without edges are not looked at.
  [[gnu::always_inline]] void TranslateOnEdges(const Invocation& given, BlockLists& lists,
                                               Call& call) {
    const CollectiveTraits& traits = TraitsOf(call.collective);
    call.neighbors = neighbors_;
    if (neighbors_->sends())
      call.send = Read(given.input, traits.input, lists.send, neighbors_->destinations);
    if (neighbors_->receives())
      call.receive = Read(given.output, traits.output, lists.receive, neighbors_->sources);
  }

  [[gnu::always_inline]] void TranslateFromRoot(const Invocation& given, BlockLists& lists,
                                                Call& call) {
    const CollectiveTraits& traits = TraitsOf(call.collective);
    const bool scatters = traits.input != Holds::kNothing;
    const bool wants_in_place = scatters && given.output.base == MPI_IN_PLACE;
    call.in_place = wants_in_place && rank_ == call.root;
    if (!call.in_place) call.receive = Read(given.output, traits.output, lists.receive);
    if (wants_in_place) refuses_alone_ = !error_.ok();
    if (!scatters || rank_ != call.root) return;
    call.send = Read(given.input, traits.input, lists.send);
    CheckOwnBlock(call.collective, call.receive, call.send);
  }

  // The gathers and the all-to-alls.
  [[gnu::always_inline]] void TranslateExchange(const Invocation& given, BlockLists& lists,
                                                Call& call) {
    const CollectiveTraits& traits = TraitsOf(call.collective);
    const Side& in = given.input;
    const Side& out = given.output;
    const bool gets_result = GetsResult(call.collective, rank_, call.root);
    call.in_place = gets_result && in.base == MPI_IN_PLACE;
    if (!call.in_place) call.send = Read(in, traits.input, lists.send);
    if (!gets_result) return;
    const bool others_go_ahead = IsRooted(call.collective) && !call.in_place && error_.ok();
    call.receive = Read(out, traits.output, lists.receive);
    if (traits.input == Holds::kOneBlock) {
      CheckOwnBlock(call.collective, call.send, call.receive);
    } else if (in.base == out.base && in.count == out.count && in.counts == out.counts &&
               in.type == out.type && in.types == out.types) {
      CheckAlias(call.collective, in.base, in.counts.null() ? call.receive.count : 1);
    }
    if (others_go_ahead) refuses_alone_ = !error_.ok();
  }

  // Unequal blocks are for each of `peers`, or without those for each rank.
  [[gnu::always_inline]] Buffer Read(const Side& side, Holds contents, BlockList& list,
                                     std::span<const int> peers = {}) {
    if (contents == Holds::kUnequalBlocks) return Blocks(side, list, peers);
    const Buffer buffer = {side.base, CountOf(side.count), &TypeOf(side.type, side.count)};
    CheckAddress(buffer.base, buffer.count, *buffer.type);
    return buffer;
  }

  // For a call that moves blocks, on a rank that has one of its own in both buffers.
  [[gnu::always_inline]] void CheckOwnBlock(Collective collective, const Buffer& single,
                                            const Buffer& blocks) {
    if (single.type == nullptr || single.type != blocks.type || !error_.ok()) return;
    const bool equal = blocks.blocks.empty();
    const size_t count = equal ? blocks.count : blocks.blocks[rank_].count;
    const ptrdiff_t offset = equal ? static_cast<ptrdiff_t>(rank_ * count) * blocks.type->extent()
                                   : blocks.blocks[rank_].displacement;
    if (single.count == count && single.base == Convertor::Displace(blocks.base, offset)) {
      CheckAlias(collective, single.base, count);
    }
  }

  size_t CountOf(int64_t count) {
    if (count >= 0) return count;
    RejectCount(count);
    return 0;
  }

  const Datatype& TypeOf(MPI_Datatype handle, int64_t count) {
    const Datatype* type = session_.datatypes.Find(handle);
    return type != nullptr ? *type : LearnType(handle, count);
  }

  // What is true in Fortran, and how its characters are ordered, is for the native MPI to say.
  const Operation* OperationOn(MPI_Op handle, MPI_Datatype type, const Datatype& decoded) {
    const Operation* operation = session_.operations.FindPredefined(handle);
    if (operation != nullptr && operation->KernelFor(decoded.element()) != nullptr &&
        type != MPI_LOGICAL && type != MPI_CHARACTER) [[likely]] {
      return operation;
    }
    return BindOperation(handle, type, decoded);
  }

  void CheckAddress(const void* base, size_t count, const Datatype& type) {
    if (base == nullptr || base == MPI_IN_PLACE) [[unlikely]] {
      CheckSpecialAddress(base, count, type);
    }
  }

  [[gnu::always_inline]] Buffer Blocks(const Side& side, BlockList& list,
                                       std::span<const int> peers) {
    const bool has_types = !side.typed || side.types != nullptr;
    const std::span blocks =
        NewBlocks(list, !side.counts.null() && !side.displacements.null() && has_types, peers);
    const Datatype* known = side.typed ? nullptr : session_.datatypes.Find(side.type);
    if (known == nullptr || !peers.empty() || !FillIfSound(blocks, side, *known))
      FillAndCheck(blocks, side, peers);
    return {.base = side.base, .type = blocks.empty() ? nullptr : blocks[0].type, .blocks = blocks};
  }

  // A job has many blocks, so this loop leaves all that can be wrong to the other.
  [[gnu::always_inline]] static bool FillIfSound(std::span<Datatype::Block> blocks,
                                                 const Side& side, const Datatype& item) {
    const Integers counts = side.counts;
    const Integers displacements = side.displacements;
    const ptrdiff_t extent = item.extent();
    int64_t signs = 0;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const int64_t count = counts[i];
      signs |= count;
      blocks[i] = {count == 0 ? 0 : displacements[i] * extent, static_cast<size_t>(count), &item};
    }
    return signs >= 0 && side.base != nullptr && side.base != MPI_IN_PLACE;
  }

  [[gnu::always_inline]] std::span<Datatype::Block> NewBlocks(BlockList& list, bool arrays_given,
                                                              std::span<const int> peers = {}) {
    if (!arrays_given) [[unlikely]] {
      Reject(Fault::kArgument, "an array of counts, displacements or datatypes is null");
      return {};
    }
    const size_t count = peers.empty() ? ranks_ : peers.size();
    std::byte* room = list.few.data();
    if (count > BlockList::kFew) {
      list.many = PooledBytes(session_.scheduler.blocks(), count * sizeof(Datatype::Block));
      room = list.many.data();
    }
    return {reinterpret_cast<Datatype::Block*>(room), count};
  }

  void FillAndCheck(std::span<Datatype::Block> blocks, Side side, std::span<const int> peers);
  // The ranks' shares of a reduce-scatter, end to end.
  std::span<const Datatype::Block> Shares(Integers counts, MPI_Datatype type, BlockList& list);
  // Input and output are the same `count` items. Refuses that if the native MPI would.
  [[gnu::cold]] void CheckAlias(Collective collective, const void* base, size_t count);
  const Datatype& LearnType(MPI_Datatype handle, int64_t count);
  const Operation* BindOperation(MPI_Op handle, MPI_Datatype type, const Datatype& decoded);
  void CheckSpecialAddress(const void* base, size_t count, const Datatype& type);
  [[gnu::cold]] void RejectCount(int64_t count);
  [[gnu::cold]] void Reject(Fault fault, std::string_view reason);

  Session& session_;
  const int rank_;
  const size_t ranks_;
  const char* name_;
  const Neighborhood* neighbors_;
  absl::Status error_;
  bool refuses_alone_ = false;
  bool decodes_types_ = true;
};

}  // namespace tutti::core::mpi
