// Tutti's C API, for C99 and later and for other languages. Include this header alone.
//
//   tutti_call sum = {TUTTI_ALLREDUCE, .in = mine, .out = total, .count = n, .type = TUTTI_DOUBLE};
//   if (tutti_run(tutti_world(session), &sum, NULL) != TUTTI_OK) puts(tutti_error_message());
//
// Each function does what its namesake in <tutti/tutti.h> does. A `receipt` may be NULL.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct tutti_session tutti_session;
typedef struct tutti_comm tutti_comm;
typedef struct tutti_request tutti_request;
typedef struct tutti_roster tutti_roster;

typedef enum tutti_error {
  TUTTI_OK,
  TUTTI_ERROR_ARGUMENT,     // The call was refused, and has changed nothing.
  TUTTI_ERROR_TRUNCATED,    // A message did not fit its receive.
  TUTTI_ERROR_MISMATCH,     // Ranks disagree about a collective call.
  TUTTI_ERROR_SETTING,      // An environment variable or an input file.
  TUTTI_ERROR_LIMIT,        // A stated limit was passed.
  TUTTI_ERROR_PEER_FAILED,  // A rank died, aborted or timed out, or the link to it failed.
  TUTTI_ERROR_SYSTEM,       // The kernel, the launcher or a library refused, or memory ran out.
} tutti_error;

// The text of this thread's last error. It holds until the next one.
const char* tutti_error_message(void);

// Sessions.

typedef enum tutti_threads { TUTTI_ONE_AT_A_TIME, TUTTI_CONCURRENT } tutti_threads;

typedef struct tutti_bootstrap {
  int rank;
  int size;
  // Fills `all` with every rank's `mine`, end to end in the order of the ranks, and returns 0.
  // `sizes` has their lengths in bytes, of which some may be 0.
  int (*allgather)(void* context, const void* mine, void* all, const size_t* sizes);
  void* context;
  const char* name;  // Of the subfolder for timelines and logs. May be NULL.
} tutti_bootstrap;

// With NULL for `bootstrap`, joins the launcher's job.
tutti_error tutti_session_create(const tutti_bootstrap* bootstrap, tutti_threads threads,
                                 tutti_session** session);
tutti_error tutti_session_abort(tutti_session* session, const char* message);
void tutti_session_free(tutti_session* session);

// For <tutti/tutti_mpi.h>, from within a bootstrap's allgather. The session that is being made
// calls `progress` while it waits, and says whether it does so on the thread that made it.
void tutti_detail_lend_progress(void (*progress)(bool on_first_thread));

// Recovery.

tutti_error tutti_roster_create(tutti_roster** roster);
const char* tutti_roster_handle(const tutti_roster* roster);
// The handle of the member with that rank, or else NULL. It holds until the members change.
const char* tutti_roster_member(const tutti_roster* roster, int rank);
tutti_error tutti_roster_enlist(tutti_roster* roster, tutti_comm* comm);
tutti_error tutti_roster_set(tutti_roster* roster, const char* const* members, size_t count);
void tutti_roster_free(tutti_roster* roster);
tutti_error tutti_session_create_among(tutti_roster* roster, long timeout_milliseconds,
                                       tutti_threads threads, tutti_session** session);

// Communicators.

enum { TUTTI_NO_COLOR = -1 };

tutti_comm* tutti_world(tutti_session* session);  // It goes with the session.
int tutti_comm_rank(const tutti_comm* comm);      // Both give -1 for NULL.
int tutti_comm_size(const tutti_comm* comm);
tutti_error tutti_comm_set_name(tutti_comm* comm, const char* name);
// With NULL for `request`, it blocks. Otherwise use `copy` once the request has completed.
tutti_error tutti_comm_duplicate(tutti_comm* comm, tutti_comm** copy, tutti_request** request);
// `part` is NULL for TUTTI_NO_COLOR.
tutti_error tutti_comm_split(tutti_comm* comm, int color, int key, tutti_comm** part);
void tutti_comm_free(tutti_comm* comm);  // Does nothing to a world.

typedef struct tutti_ints {
  const int* values;
  size_t count;
} tutti_ints;

typedef struct tutti_topology {
  tutti_ints sources;
  tutti_ints destinations;
  tutti_ints shape;
  tutti_ints coordinates;
} tutti_topology;

tutti_error tutti_comm_with_neighbors(tutti_comm* comm, tutti_ints sources, tutti_ints destinations,
                                      tutti_comm** graph);
// A size of 0 in `shape` leaves the choice to Tutti. With NULL for `periodic`, no axis is.
tutti_error tutti_comm_on_grid(tutti_comm* comm, tutti_ints shape, const bool* periodic,
                               tutti_comm** grid);
tutti_topology tutti_comm_topology(const tutti_comm* comm);  // It lasts as long as `comm`.

// Calls.

typedef enum tutti_verb {
  TUTTI_BARRIER,
  TUTTI_BCAST,
  TUTTI_REDUCE,
  TUTTI_ALLREDUCE,
  TUTTI_SCAN,
  TUTTI_EXSCAN,
  TUTTI_REDUCE_SCATTER_BLOCK,
  TUTTI_REDUCE_SCATTER,
  TUTTI_GATHER,
  TUTTI_GATHERV,
  TUTTI_SCATTER,
  TUTTI_SCATTERV,
  TUTTI_ALLGATHER,
  TUTTI_ALLGATHERV,
  TUTTI_ALLTOALL,
  TUTTI_ALLTOALLV,
  TUTTI_SEND,
  TUTTI_RECEIVE,
  TUTTI_NEIGHBOR_ALLGATHER,
  TUTTI_NEIGHBOR_ALLGATHERV,
  TUTTI_NEIGHBOR_ALLTOALL,
  TUTTI_NEIGHBOR_ALLTOALLV,
} tutti_verb;

typedef enum tutti_type {
  TUTTI_BYTE,
  TUTTI_BOOL,
  TUTTI_INT8,
  TUTTI_INT16,
  TUTTI_INT32,
  TUTTI_INT64,
  TUTTI_UINT8,
  TUTTI_UINT16,
  TUTTI_UINT32,
  TUTTI_UINT64,
  TUTTI_FLOAT16,
  TUTTI_BFLOAT16,
  TUTTI_FLOAT,
  TUTTI_DOUBLE,
  TUTTI_COMPLEX_FLOAT,
  TUTTI_COMPLEX_DOUBLE,
  // For TUTTI_MIN_LOC and TUTTI_MAX_LOC: a struct of the value and then an int.
  TUTTI_INT32_LOCATED,
  TUTTI_INT64_LOCATED,
  TUTTI_FLOAT_LOCATED,
  TUTTI_DOUBLE_LOCATED,
} tutti_type;

typedef enum tutti_op {
  TUTTI_SUM,
  TUTTI_PRODUCT,
  TUTTI_MIN,
  TUTTI_MAX,
  TUTTI_LOGICAL_AND,
  TUTTI_LOGICAL_OR,
  TUTTI_LOGICAL_XOR,
  TUTTI_BIT_AND,
  TUTTI_BIT_OR,
  TUTTI_BIT_XOR,
  TUTTI_MIN_LOC,
  TUTTI_MAX_LOC,
} tutti_op;

enum { TUTTI_ANY_SOURCE = -1, TUTTI_NOBODY = -2, TUTTI_ANY_TAG = -1 };

// For `in`: `out` holds the input. At the root of a scatter, for `out`.
#define TUTTI_IN_PLACE ((void*)1)

// The part of a buffer that belongs to each rank or neighbour, in items.
typedef struct tutti_blocks {
  const size_t* counts;
  const size_t* offsets;  // NULL if the blocks lie end to end.
} tutti_blocks;

// A verb ignores the fields that it has no use for. Tutti keeps no pointer to a call or its blocks.
typedef struct tutti_call {
  tutti_verb verb;
  const void* in;
  void* out;     // Also the data of TUTTI_BCAST.
  size_t count;  // Of items. Where a buffer holds a block for each rank, of one block.
  tutti_type type;
  tutti_op op;
  int root;
  int peer;
  int tag;
  tutti_blocks in_blocks;  // For the v forms, and the counts of TUTTI_REDUCE_SCATTER.
  tutti_blocks out_blocks;
} tutti_call;

typedef struct tutti_receipt {
  int source;
  int tag;
  size_t bytes;
  bool cancelled;
} tutti_receipt;

// Blocking, nonblocking and persistent. Free every request, also one that has completed.
tutti_error tutti_run(tutti_comm* comm, const tutti_call* call, tutti_receipt* receipt);
tutti_error tutti_start(tutti_comm* comm, const tutti_call* call, tutti_request** request);
tutti_error tutti_plan(tutti_comm* comm, const tutti_call* call, tutti_request** request);

// The message that such a receive would get. With NULL for `found`, it waits for one.
tutti_error tutti_probe(tutti_comm* comm, int source, int tag, bool* found, tutti_receipt* receipt);

// Requests. NULL is one that is never active.

tutti_error tutti_test(tutti_request* request, bool* done, tutti_receipt* receipt);
tutti_error tutti_wait(tutti_request* request, tutti_receipt* receipt);
tutti_error tutti_test_all(tutti_request* const* requests, size_t count, bool* done);
tutti_error tutti_wait_all(tutti_request* const* requests, size_t count);
// `index` is that of a request that has completed, or else `count`.
tutti_error tutti_test_any(tutti_request* const* requests, size_t count, size_t* index);
tutti_error tutti_wait_any(tutti_request* const* requests, size_t count, size_t* index);

// `message` is NULL for TUTTI_OK. It and `receipt` hold until the callback returns.
typedef void (*tutti_callback)(void* context, const tutti_receipt* receipt, tutti_error error,
                               const char* message);

bool tutti_request_active(tutti_request* request);
tutti_receipt tutti_request_receipt(tutti_request* request);
tutti_error tutti_request_start(tutti_request* request);
tutti_error tutti_request_cancel(tutti_request* request);
tutti_error tutti_request_set_timeout(tutti_request* request, long milliseconds);
tutti_error tutti_request_on_completion(tutti_request* request, tutti_callback callback,
                                        void* context);
// If the request is active, cancels a receive and waits for the operation.
void tutti_request_free(tutti_request* request);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
