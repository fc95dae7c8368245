// Part of <tutti/tutti.h>: descriptions of calls, which a Communicator runs, starts or plans.
//
// They mean what they do in MPI. Counts come from the buffers, whose sizes must fit each other
// exactly. A buffer that only the root uses may be empty on the other ranks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tutti/data.h"
#include "tutti/operation.h"

namespace tutti {

inline constexpr int kAnySource = -1;
inline constexpr int kNobody = -2;  // A peer with whom a message completes at once.
inline constexpr int kAnyTag = -1;

namespace detail {

enum class Verb : uint8_t {
  kBarrier,
  kBcast,
  kReduce,
  kAllreduce,
  kScan,
  kExscan,
  kReduceScatterBlock,
  kReduceScatter,
  kGather,
  kGatherv,
  kScatter,
  kScatterv,
  kAllgather,
  kAllgatherv,
  kAlltoall,
  kAlltoallv,
  kSend,
  kReceive,
  kNeighborAllgather,
  kNeighborAllgatherv,
  kNeighborAlltoall,
  kNeighborAlltoallv,
};

// Programs lay this out themselves, so a new field may only go at the end, for a new verb.
struct Arguments {
  Verb verb;
  Operator predefined{};
  int rank = 0;  // The root or the peer.
  int tag = 0;
  Memory in{};
  Memory out{};
  const Blocks* in_blocks = nullptr;
  const Blocks* out_blocks = nullptr;
  const std::span<const size_t>* shares = nullptr;
  const void* user_operation = nullptr;
};

// The other arguments of a call, once one has fixed the type of its items.
template <class Data>
using Input = const Buffer<const ItemOf<Data>>&;
template <class Data>
using Output = const Buffer<ItemOf<Data>>&;
template <class Data>
using OperationOn = const Operation<ItemOf<Data>>&;

}  // namespace detail

// Refers to its arguments, so it can only be handed on within the expression that makes it.
class [[nodiscard]] Call {
 public:
  template <class In, class Out>
  Call(detail::Arguments arguments, const Buffer<In>& in, const Buffer<Out>& out)
      : arguments_(arguments) {
    arguments_.in = in.memory_;
    arguments_.out = out.memory_;
  }
  template <class T>
  Call(detail::Arguments arguments, const Buffer<const T>& in, const Buffer<T>& out,
       const Operation<T>& operation)
      : Call(arguments, in, out) {
    arguments_.predefined = operation.predefined_;
    arguments_.user_operation = operation.user_.get();
  }
  template <class T>
  Call(detail::Arguments arguments, const Buffer<T>& only) : Call(arguments, only, only) {}
  explicit Call(detail::Arguments arguments) : arguments_(arguments) {}

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 private:
  friend detail::Access;

  detail::Arguments arguments_;
};

inline Call Barrier() { return Call({.verb = detail::Verb::kBarrier}); }

template <Writable Data>
Call Bcast(Data&& data, int root) {
  return {{.verb = detail::Verb::kBcast, .rank = root}, Buffer(data)};
}

// With kInPlace, `out` is the input on every rank, and changes only on the root.
template <Writable Out>
Call Reduce(detail::Input<Out> in, Out&& out, detail::OperationOn<Out> operation, int root) {
  return {{.verb = detail::Verb::kReduce, .rank = root}, in, Buffer(out), operation};
}

template <Writable Out>
Call Allreduce(detail::Input<Out> in, Out&& out, detail::OperationOn<Out> operation) {
  return {{.verb = detail::Verb::kAllreduce}, in, Buffer(out), operation};
}

// Rank r gets the reduction over ranks 0 to r.
template <Writable Out>
Call Scan(detail::Input<Out> in, Out&& out, detail::OperationOn<Out> operation) {
  return {{.verb = detail::Verb::kScan}, in, Buffer(out), operation};
}

// Rank r gets the reduction over the ranks below it. Rank 0 gets nothing.
template <Writable Out>
Call Exscan(detail::Input<Out> in, Out&& out, detail::OperationOn<Out> operation) {
  return {{.verb = detail::Verb::kExscan}, in, Buffer(out), operation};
}

// Each rank gets an equal share of the reduction. With kInPlace, at the front of `out`.
template <Writable Out>
Call ReduceScatterBlock(detail::Input<Out> in, Out&& out, detail::OperationOn<Out> operation) {
  return {{.verb = detail::Verb::kReduceScatterBlock}, in, Buffer(out), operation};
}

// Likewise, but rank r gets counts[r] items.
template <Writable Out>
Call ReduceScatter(detail::Input<Out> in, Out&& out, const std::span<const size_t>& counts,
                   detail::OperationOn<Out> operation) {
  return {{.verb = detail::Verb::kReduceScatter, .shares = &counts}, in, Buffer(out), operation};
}

template <Writable Out>
Call Gather(detail::Input<Out> in, Out&& out, int root) {
  return {{.verb = detail::Verb::kGather, .rank = root}, in, Buffer(out)};
}

template <Writable Out>
Call Gatherv(detail::Input<Out> in, Out&& out, const Blocks& out_blocks, int root) {
  return {
      {.verb = detail::Verb::kGatherv, .rank = root, .out_blocks = &out_blocks}, in, Buffer(out)};
}

template <Readable In>
Call Scatter(In&& in, detail::Output<In> out, int root) {
  return {{.verb = detail::Verb::kScatter, .rank = root}, Buffer(in), out};
}

template <Readable In>
Call Scatterv(In&& in, const Blocks& in_blocks, detail::Output<In> out, int root) {
  return {
      {.verb = detail::Verb::kScatterv, .rank = root, .in_blocks = &in_blocks}, Buffer(in), out};
}

template <Writable Out>
Call Allgather(detail::Input<Out> in, Out&& out) {
  return {{.verb = detail::Verb::kAllgather}, in, Buffer(out)};
}

template <Writable Out>
Call Allgatherv(detail::Input<Out> in, Out&& out, const Blocks& out_blocks) {
  return {{.verb = detail::Verb::kAllgatherv, .out_blocks = &out_blocks}, in, Buffer(out)};
}

template <Writable Out>
Call Alltoall(detail::Input<Out> in, Out&& out) {
  return {{.verb = detail::Verb::kAlltoall}, in, Buffer(out)};
}

template <Writable Out>
Call Alltoallv(detail::Input<Out> in, const Blocks& in_blocks, Out&& out,
               const Blocks& out_blocks) {
  return {{.verb = detail::Verb::kAlltoallv, .in_blocks = &in_blocks, .out_blocks = &out_blocks},
          in,
          Buffer(out)};
}

// The next four exchange with the communicator's neighbours alone. `out` has a block for each of
// its sources(), and that of kNobody stays as it is. Here every destination gets all of `in`.
template <Writable Out>
Call NeighborAllgather(detail::Input<Out> in, Out&& out) {
  return {{.verb = detail::Verb::kNeighborAllgather}, in, Buffer(out)};
}

template <Writable Out>
Call NeighborAllgatherv(detail::Input<Out> in, Out&& out, const Blocks& out_blocks) {
  return {{.verb = detail::Verb::kNeighborAllgatherv, .out_blocks = &out_blocks}, in, Buffer(out)};
}

// `in` has a block for each of the destinations().
template <Writable Out>
Call NeighborAlltoall(detail::Input<Out> in, Out&& out) {
  return {{.verb = detail::Verb::kNeighborAlltoall}, in, Buffer(out)};
}

template <Writable Out>
Call NeighborAlltoallv(detail::Input<Out> in, const Blocks& in_blocks, Out&& out,
                       const Blocks& out_blocks) {
  return {{.verb = detail::Verb::kNeighborAlltoallv,
           .in_blocks = &in_blocks,
           .out_blocks = &out_blocks},
          in,
          Buffer(out)};
}

// Messages between two ranks that match the same receive arrive in the order sent.
template <Readable In>
Call Send(In&& in, int destination, int tag = 0) {
  return {{.verb = detail::Verb::kSend, .rank = destination, .tag = tag}, Buffer(in)};
}

// The message may be shorter than `out`.
template <Writable Out>
Call Receive(Out&& out, int source, int tag = 0) {
  return {{.verb = detail::Verb::kReceive, .rank = source, .tag = tag}, Buffer(out)};
}

}  // namespace tutti
