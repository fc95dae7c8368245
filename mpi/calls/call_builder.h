// Turns the arguments of an MPI collective into the engine's Call, and checks them on the way.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/block_pool.h"
#include "coll/ml/call/call.h"
#include "coll/ml/call/neighborhood.h"
#include "mpi/session.h"

namespace tutti::core::mpi {

// An array of counts or displacements, from an ordinary call or a large-count one.
class Integers {
 public:
  Integers(const int* values) : narrow_(values) {}    // NOLINT(google-explicit-constructor)
  Integers(const int64_t* values) : wide_(values) {}  // NOLINT(google-explicit-constructor)

  bool operator==(const Integers&) const = default;
  bool null() const { return narrow_ == nullptr && wide_ == nullptr; }
  int64_t operator[](size_t index) const {
    return narrow_ != nullptr ? narrow_[index] : wide_[index];
  }

 private:
  const int* narrow_ = nullptr;
  const int64_t* wide_ = nullptr;
};

// How the program passes what a translation takes.
template <class T>
using Ordinary = std::conditional_t<std::is_same_v<T, MPI_Count>, int,
                                    std::conditional_t<std::is_same_v<T, Integers>, const int*, T>>;
template <class T>
using Large = std::conditional_t<std::is_same_v<T, Integers>, const int64_t*, T>;

// After a bad argument it carries on with harmless values, so a translation needs no error paths.
class CallBuilder {
 public:
  // `neighbors` is for a neighbourhood collective.
  CallBuilder(Session& state, int rank, int ranks, const char* name, const Neighborhood* neighbors)
      : session_(state), rank_(rank), ranks_(ranks), name_(name), neighbors_(neighbors) {}

  int rank() const { return rank_; }
  const Neighborhood& neighbors() const { return *neighbors_; }
  const absl::Status& error() const { return error_; }
  // Ranks in another role find nothing wrong with the same arguments, and go ahead.
  bool refuses_alone() const { return refuses_alone_; }

  // Runs `look`, which is about arguments that only this rank's role makes significant.
  template <class Look>
  [[gnu::always_inline]] void InOwnRole(bool others_differ, const Look& look) {
    const bool fine_so_far = others_differ && error_.ok();
    look();
    if (fine_so_far && !error_.ok()) refuses_alone_ = true;
  }

  // `count` items, or that many for each rank.
  [[gnu::always_inline]] Buffer Items(const void* base, MPI_Count count, MPI_Datatype type) {
    const Buffer buffer = {base, CountOf(count), &TypeOf(type, count)};
    CheckAddress(base, buffer.count, *buffer.type);
    return buffer;
  }

  // The v forms, whose displacements count items, and the w form, whose count bytes. There is a
  // block for each of `peers`, or without those for each rank.
  Buffer Blocks(const void* base, Integers counts, Integers displacements, MPI_Datatype type,
                std::span<const int> peers = {});
  Buffer TypedBlocks(const void* base, Integers counts, Integers displacements,
                     const MPI_Datatype* types, std::span<const int> peers = {});

  // A reduction in which this rank contributes `count` items, or that many for each rank. The
  // result is `count` items too, if it gets one. Without an operation, it is for the native MPI.
  [[gnu::always_inline]] Call Reduction(Collective collective, const void* input, void* output,
                                        bool gets_result, MPI_Count count, MPI_Datatype type,
                                        MPI_Op handle) {
    const bool in_place = gets_result && (input == MPI_IN_PLACE || input == output);
    const Buffer result = {gets_result ? output : nullptr, CountOf(count), &TypeOf(type, count)};
    if (!gets_result || input != MPI_IN_PLACE) CheckAddress(input, result.count, *result.type);
    const Operation* operation = OperationOn(handle, type, *result.type);
    InOwnRole(IsRooted(collective) && input != MPI_IN_PLACE, [&] {
      if (gets_result && input == output) CheckAlias(collective, input, result.count);
      if (gets_result) CheckAddress(output, result.count, *result.type);
    });
    return {.collective = collective,
            .in_place = in_place,
            .send = {.base = in_place ? nullptr : input},
            .receive = result,
            .operation = operation};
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
  // Input and output are the same `count` items. Refuses that if the native MPI would.
  [[gnu::cold]] void CheckAlias(Collective collective, const void* base, size_t count);

  // The ranks' shares of a reduce-scatter, end to end.
  std::span<const Datatype::Block> Shares(Integers counts, MPI_Datatype type);

 private:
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

  const Datatype& LearnType(MPI_Datatype handle, int64_t count);
  const Operation* BindOperation(MPI_Op handle, MPI_Datatype type, const Datatype& decoded);
  void CheckSpecialAddress(const void* base, size_t count, const Datatype& type);
  std::span<Datatype::Block> NewBlocks(bool arrays_given, std::span<const int> peers = {});
  Buffer Checked(const void* base, std::span<const Datatype::Block> blocks);
  [[gnu::cold]] void RejectCount(int64_t count);
  [[gnu::cold]] void Reject(Fault fault, std::string_view reason);

  Session& session_;
  const int rank_;
  const size_t ranks_;
  const char* name_;
  const Neighborhood* neighbors_;
  absl::Status error_;
  bool refuses_alone_ = false;
  std::array<PooledBytes, 2> block_lists_;  // One for each direction.
};

}  // namespace tutti::core::mpi
