// The translations of the neighbourhood collectives. The arguments of a direction without edges are
// not looked at.
#pragma once

#include <mpi.h>

#include "mpi/calls/call_builder.h"

namespace tutti::core::mpi::translate {

inline Call SendingItems(Collective collective, CallBuilder& builder, const void* input,
                         MPI_Count count, MPI_Datatype type) {
  Call call = {.collective = collective, .neighbors = &builder.neighbors()};
  if (call.neighbors->sends()) call.send = builder.Items(input, count, type);
  return call;
}

inline Call ExchangingItems(Collective collective, CallBuilder& builder, const void* input,
                            MPI_Count send_count, MPI_Datatype send_type, void* output,
                            MPI_Count count, MPI_Datatype type) {
  Call call = SendingItems(collective, builder, input, send_count, send_type);
  if (call.neighbors->receives()) call.receive = builder.Items(output, count, type);
  return call;
}

inline Call Neighbor_allgather(CallBuilder& builder, const void* input, MPI_Count send_count,
                               MPI_Datatype send_type, void* output, MPI_Count count,
                               MPI_Datatype type) {
  return ExchangingItems(Collective::kNeighborAllgather, builder, input, send_count, send_type,
                         output, count, type);
}

inline Call Neighbor_allgatherv(CallBuilder& builder, const void* input, MPI_Count send_count,
                                MPI_Datatype send_type, void* output, Integers counts,
                                Integers displacements, MPI_Datatype type) {
  Call call = SendingItems(Collective::kNeighborAllgatherv, builder, input, send_count, send_type);
  if (call.neighbors->receives())
    call.receive = builder.Blocks(output, counts, displacements, type, call.neighbors->sources);
  return call;
}

inline Call Neighbor_alltoall(CallBuilder& builder, const void* input, MPI_Count send_count,
                              MPI_Datatype send_type, void* output, MPI_Count count,
                              MPI_Datatype type) {
  return ExchangingItems(Collective::kNeighborAlltoall, builder, input, send_count, send_type,
                         output, count, type);
}

inline Call Neighbor_alltoallv(CallBuilder& builder, const void* input, Integers send_counts,
                               Integers send_displacements, MPI_Datatype send_type, void* output,
                               Integers counts, Integers displacements, MPI_Datatype type) {
  const Neighborhood& neighbors = builder.neighbors();
  Call call = {.collective = Collective::kNeighborAlltoallv, .neighbors = &neighbors};
  if (neighbors.sends())
    call.send =
        builder.Blocks(input, send_counts, send_displacements, send_type, neighbors.destinations);
  if (neighbors.receives())
    call.receive = builder.Blocks(output, counts, displacements, type, neighbors.sources);
  return call;
}

// Unlike MPI_Alltoallw's, its displacements are addresses in every form.
inline Call Neighbor_alltoallw(CallBuilder& builder, const void* input, Integers send_counts,
                               const MPI_Aint* send_displacements, const MPI_Datatype* send_types,
                               void* output, Integers counts, const MPI_Aint* displacements,
                               const MPI_Datatype* types) {
  const Neighborhood& neighbors = builder.neighbors();
  Call call = {.collective = Collective::kNeighborAlltoallv, .neighbors = &neighbors};
  if (neighbors.sends())
    call.send = builder.TypedBlocks(input, send_counts, send_displacements, send_types,
                                    neighbors.destinations);
  if (neighbors.receives())
    call.receive = builder.TypedBlocks(output, counts, displacements, types, neighbors.sources);
  return call;
}

}  // namespace tutti::core::mpi::translate
