// One translation for each collective, whatever its form. Each takes the arguments of the MPI call
// up to the communicator, and looks only at those that are significant on this rank.
#pragma once

#include "mpi/calls/call_builder.h"

namespace tutti::core::mpi::translate {

using enum Collective;

[[gnu::always_inline]] inline Call Barrier(CallBuilder& /*builder*/) {
  return {.collective = kBarrier};
}

[[gnu::always_inline]] inline Call Bcast(CallBuilder& builder, void* buffer, MPI_Count count,
                                         MPI_Datatype type, int root) {
  return {.collective = kBcast, .root = root, .receive = builder.Items(buffer, count, type)};
}

[[gnu::always_inline]] inline Call Reduce(CallBuilder& builder, const void* input, void* output,
                                          MPI_Count count, MPI_Datatype type, MPI_Op operation,
                                          int root) {
  Call call =
      builder.Reduction(kReduce, input, output, builder.rank() == root, count, type, operation);
  call.root = root;
  return call;
}

[[gnu::always_inline]] inline Call Allreduce(CallBuilder& builder, const void* input, void* output,
                                             MPI_Count count, MPI_Datatype type, MPI_Op operation) {
  return builder.Reduction(kAllreduce, input, output, true, count, type, operation);
}

[[gnu::always_inline]] inline Call Scan(CallBuilder& builder, const void* input, void* output,
                                        MPI_Count count, MPI_Datatype type, MPI_Op operation) {
  return builder.Reduction(kScan, input, output, true, count, type, operation);
}

[[gnu::always_inline]] inline Call Exscan(CallBuilder& builder, const void* input, void* output,
                                          MPI_Count count, MPI_Datatype type, MPI_Op operation) {
  // Rank 0 gets no result, but refuses one buffer for both where the others do.
  const bool uses_output = builder.rank() != 0 || input == MPI_IN_PLACE || input == output;
  return builder.Reduction(kExscan, input, output, uses_output, count, type, operation);
}

[[gnu::always_inline]] inline Call Reduce_scatter_block(CallBuilder& builder, const void* input,
                                                        void* output, MPI_Count count,
                                                        MPI_Datatype type, MPI_Op operation) {
  return builder.Reduction(kReduceScatterBlock, input, output, true, count, type, operation);
}

[[gnu::always_inline]] inline Call Reduce_scatter(CallBuilder& builder, const void* input,
                                                  void* output, Integers counts, MPI_Datatype type,
                                                  MPI_Op operation) {
  const std::span shares = builder.Shares(counts, type);
  const MPI_Count mine = shares.empty() ? 0 : counts[builder.rank()];
  Call call = builder.Reduction(kReduceScatter, input, output, true, mine, type, operation);
  call.receive.blocks = shares;
  // A rank without a share refuses one buffer for both where the others do.
  if (input == output && mine == 0 && std::ranges::any_of(shares, &Datatype::Block::count)) {
    builder.CheckAlias(kReduceScatter, input, 1);
  }
  return call;
}

// The send side of the gathers and the uniform all-to-all.
[[gnu::always_inline]] inline Call Sending(Collective collective, CallBuilder& builder,
                                           bool may_be_in_place, const void* input, MPI_Count count,
                                           MPI_Datatype type) {
  if (may_be_in_place && input == MPI_IN_PLACE) return {.collective = collective, .in_place = true};
  return {.collective = collective, .send = builder.Items(input, count, type)};
}

// The receive side of the scatters.
[[gnu::always_inline]] inline Call Receiving(Collective collective, CallBuilder& builder, int root,
                                             void* output, MPI_Count count, MPI_Datatype type) {
  if (builder.rank() == root && output == MPI_IN_PLACE) {
    return {.collective = collective, .in_place = true, .root = root};
  }
  Call call = {.collective = collective, .root = root};
  builder.InOwnRole(output == MPI_IN_PLACE,
                    [&] { call.receive = builder.Items(output, count, type); });
  return call;
}

[[gnu::always_inline]] inline Call Gather(CallBuilder& builder, const void* input,
                                          MPI_Count send_count, MPI_Datatype send_type,
                                          void* output, MPI_Count count, MPI_Datatype type,
                                          int root) {
  Call call = Sending(kGather, builder, builder.rank() == root, input, send_count, send_type);
  call.root = root;
  if (builder.rank() != root) return call;
  builder.InOwnRole(!call.in_place, [&] {
    call.receive = builder.Items(output, count, type);
    builder.CheckOwnBlock(kGather, call.send, call.receive);
  });
  return call;
}

[[gnu::always_inline]] inline Call Gatherv(CallBuilder& builder, const void* input,
                                           MPI_Count send_count, MPI_Datatype send_type,
                                           void* output, Integers counts, Integers displacements,
                                           MPI_Datatype type, int root) {
  Call call = Sending(kGatherv, builder, builder.rank() == root, input, send_count, send_type);
  call.root = root;
  if (builder.rank() != root) return call;
  builder.InOwnRole(!call.in_place, [&] {
    call.receive = builder.Blocks(output, counts, displacements, type);
    builder.CheckOwnBlock(kGatherv, call.send, call.receive);
  });
  return call;
}

[[gnu::always_inline]] inline Call Scatter(CallBuilder& builder, const void* input,
                                           MPI_Count send_count, MPI_Datatype send_type,
                                           void* output, MPI_Count count, MPI_Datatype type,
                                           int root) {
  Call call = Receiving(kScatter, builder, root, output, count, type);
  if (builder.rank() == root) call.send = builder.Items(input, send_count, send_type);
  builder.CheckOwnBlock(kScatter, call.receive, call.send);
  return call;
}

[[gnu::always_inline]] inline Call Scatterv(CallBuilder& builder, const void* input,
                                            Integers counts, Integers displacements,
                                            MPI_Datatype send_type, void* output, MPI_Count count,
                                            MPI_Datatype type, int root) {
  Call call = Receiving(kScatterv, builder, root, output, count, type);
  if (builder.rank() == root) call.send = builder.Blocks(input, counts, displacements, send_type);
  builder.CheckOwnBlock(kScatterv, call.receive, call.send);
  return call;
}

[[gnu::always_inline]] inline Call Allgather(CallBuilder& builder, const void* input,
                                             MPI_Count send_count, MPI_Datatype send_type,
                                             void* output, MPI_Count count, MPI_Datatype type) {
  Call call = Sending(kAllgather, builder, true, input, send_count, send_type);
  call.receive = builder.Items(output, count, type);
  builder.CheckOwnBlock(kAllgather, call.send, call.receive);
  return call;
}

[[gnu::always_inline]] inline Call Allgatherv(CallBuilder& builder, const void* input,
                                              MPI_Count send_count, MPI_Datatype send_type,
                                              void* output, Integers counts, Integers displacements,
                                              MPI_Datatype type) {
  Call call = Sending(kAllgatherv, builder, true, input, send_count, send_type);
  call.receive = builder.Blocks(output, counts, displacements, type);
  builder.CheckOwnBlock(kAllgatherv, call.send, call.receive);
  return call;
}

[[gnu::always_inline]] inline Call Alltoall(CallBuilder& builder, const void* input,
                                            MPI_Count send_count, MPI_Datatype send_type,
                                            void* output, MPI_Count count, MPI_Datatype type) {
  Call call = Sending(kAlltoall, builder, true, input, send_count, send_type);
  call.receive = builder.Items(output, count, type);
  if (input == output && send_count == count && send_type == type) {
    builder.CheckAlias(kAlltoall, input, call.receive.count);
  }
  return call;
}

[[gnu::always_inline]] inline Call Alltoallv(CallBuilder& builder, const void* input,
                                             Integers send_counts, Integers send_displacements,
                                             MPI_Datatype send_type, void* output, Integers counts,
                                             Integers displacements, MPI_Datatype type) {
  Call call = {.collective = kAlltoallv, .in_place = input == MPI_IN_PLACE};
  if (!call.in_place) call.send = builder.Blocks(input, send_counts, send_displacements, send_type);
  call.receive = builder.Blocks(output, counts, displacements, type);
  if (input == output && send_counts == counts && send_type == type) {
    builder.CheckAlias(kAlltoallv, input, 1);
  }
  return call;
}

[[gnu::always_inline]] inline Call Alltoallw(CallBuilder& builder, const void* input,
                                             Integers send_counts, Integers send_displacements,
                                             const MPI_Datatype* send_types, void* output,
                                             Integers counts, Integers displacements,
                                             const MPI_Datatype* types) {
  Call call = {.collective = kAlltoallv, .in_place = input == MPI_IN_PLACE};
  if (!call.in_place) {
    call.send = builder.TypedBlocks(input, send_counts, send_displacements, send_types);
  }
  call.receive = builder.TypedBlocks(output, counts, displacements, types);
  if (input == output && send_counts == counts && send_types == types) {
    builder.CheckAlias(kAlltoallv, input, 1);
  }
  return call;
}

}  // namespace tutti::core::mpi::translate
