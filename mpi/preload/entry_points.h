// The one list of the MPI functions that Tutti stands in front of. Each MPI has some of them.
//
// To wrap another function, add its name here and Serve it from one of the adapter's Serve*
// functions (mpi/session.h). Until then it goes straight to the native MPI.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// clang-format off
#define TUTTI_FORMS(X, Name, name) \
  X(MPI_##Name) X(MPI_I##name) X(MPI_##Name##_init) X(MPIX_##Name##_init)
#define TUTTI_FORMS_WITH_COUNTS(X, Name, name) \
  TUTTI_FORMS(X, Name, name) X(MPI_##Name##_c) X(MPI_I##name##_c) X(MPI_##Name##_init_c)

#define TUTTI_COLLECTIVES_WITH_COUNTS(F, X)        \
  F(X, Bcast, bcast)                               \
  F(X, Reduce, reduce)                             \
  F(X, Allreduce, allreduce)                       \
  F(X, Scan, scan)                                 \
  F(X, Exscan, exscan)                             \
  F(X, Reduce_scatter_block, reduce_scatter_block) \
  F(X, Reduce_scatter, reduce_scatter)             \
  F(X, Gather, gather)                             \
  F(X, Gatherv, gatherv)                           \
  F(X, Scatter, scatter)                           \
  F(X, Scatterv, scatterv)                         \
  F(X, Allgather, allgather)                       \
  F(X, Allgatherv, allgatherv)                     \
  F(X, Alltoall, alltoall)                         \
  F(X, Alltoallv, alltoallv)                       \
  F(X, Alltoallw, alltoallw)                       \
  F(X, Neighbor_allgather, neighbor_allgather)     \
  F(X, Neighbor_allgatherv, neighbor_allgatherv)   \
  F(X, Neighbor_alltoall, neighbor_alltoall)       \
  F(X, Neighbor_alltoallv, neighbor_alltoallv)     \
  F(X, Neighbor_alltoallw, neighbor_alltoallw)

#define TUTTI_MESSAGES(X, c)                                                              \
  X(MPI_Bsend##c) X(MPI_Isend##c) X(MPI_Issend##c) X(MPI_Irsend##c) X(MPI_Ibsend##c)      \
  X(MPI_Send_init##c) X(MPI_Ssend_init##c) X(MPI_Rsend_init##c) X(MPI_Bsend_init##c)      \
  X(MPI_Irecv##c) X(MPI_Imrecv##c) X(MPI_Recv_init##c) X(MPI_Isendrecv##c)                \
  X(MPI_Isendrecv_replace##c) X(MPI_Send##c) X(MPI_Ssend##c) X(MPI_Rsend##c)               \
  X(MPI_Recv##c) X(MPI_Mrecv##c) X(MPI_Sendrecv##c) X(MPI_Sendrecv_replace##c)

#define TUTTI_ENTRY_POINTS(X)                                                             \
  X(MPI_Init) X(MPI_Init_thread) X(MPI_Finalize) X(MPI_Session_init)                      \
  TUTTI_FORMS(X, Barrier, barrier)                                                        \
  TUTTI_COLLECTIVES_WITH_COUNTS(TUTTI_FORMS_WITH_COUNTS, X)                               \
  /* Communicators */                                                                     \
  X(MPI_Comm_idup) X(MPI_Comm_idup_with_info) X(MPI_Comm_dup) X(MPI_Comm_dup_with_info)   \
  X(MPI_Comm_split) X(MPI_Comm_split_type) X(MPI_Comm_create) X(MPI_Comm_create_group)    \
  X(MPI_Cart_create) X(MPI_Cart_sub) X(MPI_Graph_create) X(MPI_Dist_graph_create)         \
  X(MPI_Dist_graph_create_adjacent) X(MPI_Intercomm_merge) X(MPI_Comm_free)               \
  X(MPI_Comm_disconnect) X(MPI_Comm_set_name) X(MPI_Comm_group) X(MPI_Group_free)         \
  X(MPIX_Comm_revoke) X(MPIX_Comm_is_revoked)                                             \
  /* Requests */                                                                          \
  X(MPI_Wait) X(MPI_Waitany) X(MPI_Waitall) X(MPI_Waitsome)                               \
  X(MPI_Test) X(MPI_Testany) X(MPI_Testall) X(MPI_Testsome)                               \
  X(MPI_Request_get_status) X(MPI_Request_get_status_any) X(MPI_Request_get_status_all)   \
  X(MPI_Request_get_status_some) X(MPI_Start) X(MPI_Startall) X(MPI_Request_free)         \
  X(MPI_Cancel) X(MPIX_Request_is_complete)                                               \
  /* Only for reports of hangs, and for recording and replay */                             \
  TUTTI_MESSAGES(X, ) TUTTI_MESSAGES(X, _c) X(MPI_Probe) X(MPI_Mprobe) X(MPI_Iprobe)      \
  X(MPI_Improbe) X(MPI_Parrived) X(MPI_Win_test)                                          \
  X(MPI_Comm_rank) X(MPI_Comm_size) X(MPI_Comm_compare) X(MPI_Topo_test)                  \
  X(MPI_Cartdim_get) X(MPI_Cart_get) X(MPI_Cart_rank) X(MPI_Cart_coords)                  \
  X(MPI_Cart_shift) X(MPI_Group_rank) X(MPI_Group_size) X(MPI_Group_compare)              \
  X(MPI_Group_translate_ranks) X(MPI_Group_incl) X(MPI_Group_excl)                        \
  X(MPI_Group_range_incl) X(MPI_Group_range_excl) X(MPI_Group_union)                      \
  X(MPI_Group_intersection) X(MPI_Group_difference)                                       \
  X(MPI_Graph_neighbors_count) X(MPI_Graph_neighbors) X(MPI_Dist_graph_neighbors_count)   \
  X(MPI_Dist_graph_neighbors)                                                             \
  /* Resources */                                                                         \
  X(MPI_Type_free) X(MPI_Op_free)
// clang-format on

namespace tutti::core::mpi {

#define TUTTI_ENUMERATOR(name) name,
enum class Entry : uint16_t { TUTTI_ENTRY_POINTS(TUTTI_ENUMERATOR) kEnd };
#undef TUTTI_ENUMERATOR

inline constexpr size_t kEntryCount = static_cast<size_t>(Entry::kEnd);

#define TUTTI_STRING(name) #name,
inline constexpr std::array<const char*, kEntryCount> kEntryNames = {
    TUTTI_ENTRY_POINTS(TUTTI_STRING)};
#undef TUTTI_STRING

constexpr const char* NameOf(Entry entry) { return kEntryNames[static_cast<size_t>(entry)]; }

using AnyFunction = void (*)();
using FunctionTable = std::array<AnyFunction, kEntryCount>;

// The adapter's only exported symbol. The preloaded library calls it after the native MPI_Init,
// with the table that each function jumps through, and the native MPI's own functions (null if
// absent); a private copy of the world; and whether the program has opened an MPI session before.
inline constexpr char kAttachSymbol[] = "tutti_attach";
using AttachFunction = void(FunctionTable& targets, const FunctionTable& native, uintptr_t comm,
                            bool uses_sessions);

}  // namespace tutti::core::mpi
