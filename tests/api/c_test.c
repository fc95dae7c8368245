// The C API, from C, on any number of ranks up to MAX_RANKS.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tutti/tutti_c.h>

enum { MAX_RANKS = 8, ITEMS = 3, ROOM = 128, UNTOUCHED = -1 };
enum form { BLOCKING, NONBLOCKING, PERSISTENT };

static tutti_comm* world;
static int rank;
static int size;

static void expect(bool holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "rank %d, line %d: %s; last error: %s\n", rank, line, text,
          tutti_error_message());
  exit(EXIT_FAILURE);
}

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == TUTTI_OK)
#define FAILS(call, code, text) EXPECT((call) == (code) && strstr(tutti_error_message(), text))
#define REFUSED(call, text) FAILS(call, TUTTI_ERROR_ARGUMENT, text)

static void carry_out(enum form form, const tutti_call* call) {
  tutti_request* request = NULL;
  if (form == BLOCKING) OK(tutti_run(world, call, NULL));
  if (form == NONBLOCKING) OK(tutti_start(world, call, &request));
  if (form == PERSISTENT) {
    OK(tutti_plan(world, call, &request));
    EXPECT(!tutti_request_active(request));
    OK(tutti_request_start(request));
  }
  OK(tutti_wait(request, NULL));
  tutti_request_free(request);
}

static int32_t input_of(int owner, size_t index) { return 1000 * (owner + 1) + (int32_t)index; }

static int32_t sum_of(int ranks, size_t index) {
  int32_t sum = 0;
  for (int r = 0; r < ranks; ++r) sum += input_of(r, index);
  return sum;
}

// In the v forms rank r's block has r + 1 items. Where it is received, it starts at 10 r.
static size_t packed_start(int owner) { return (size_t)(owner * (owner + 1) / 2); }

static int32_t expected(tutti_verb verb, int root, size_t i) {
  const size_t own = (size_t)rank;
  const int block = (int)(i / ITEMS);
  const int sparse = (int)(i / 10);
  const bool in_all = block < size;
  const bool in_sparse = sparse < size && i % 10 <= (size_t)sparse;
  switch (verb) {
    case TUTTI_REDUCE:
      return i < ITEMS && rank == root ? sum_of(size, i) : UNTOUCHED;
    case TUTTI_ALLREDUCE:
      return i < ITEMS ? sum_of(size, i) : UNTOUCHED;
    case TUTTI_SCAN:
      return i < ITEMS ? sum_of(rank + 1, i) : UNTOUCHED;
    case TUTTI_EXSCAN:
      return i < ITEMS && rank > 0 ? sum_of(rank, i) : UNTOUCHED;
    case TUTTI_REDUCE_SCATTER_BLOCK:
      return i < ITEMS ? sum_of(size, own * ITEMS + i) : UNTOUCHED;
    case TUTTI_REDUCE_SCATTER:
      return i <= own ? sum_of(size, packed_start(rank) + i) : UNTOUCHED;
    case TUTTI_GATHER:
    case TUTTI_ALLGATHER:
      return in_all && (verb == TUTTI_ALLGATHER || rank == root) ? input_of(block, i % ITEMS)
                                                                 : UNTOUCHED;
    case TUTTI_GATHERV:
    case TUTTI_ALLGATHERV:
      return in_sparse && (verb == TUTTI_ALLGATHERV || rank == root) ? input_of(sparse, i % 10)
                                                                     : UNTOUCHED;
    case TUTTI_SCATTER:
      return i < ITEMS ? input_of(root, own * ITEMS + i) : UNTOUCHED;
    case TUTTI_SCATTERV:
      return i <= own ? input_of(root, packed_start(rank) + i) : UNTOUCHED;
    case TUTTI_ALLTOALL:
      return in_all ? input_of(block, own * ITEMS + i % ITEMS) : UNTOUCHED;
    case TUTTI_ALLTOALLV:
      return in_sparse ? input_of(sparse, own * (size_t)(sparse + 1) + i % 10) : UNTOUCHED;
    case TUTTI_BCAST:
      return i < ITEMS ? input_of(root, i) : UNTOUCHED;
    default:
      return UNTOUCHED;
  }
}

static void test_collective(tutti_verb verb, enum form form) {
  int32_t in[ROOM];
  int32_t out[ROOM];
  size_t rising[MAX_RANKS];
  size_t own[MAX_RANKS];
  size_t offsets[MAX_RANKS];
  for (size_t i = 0; i < ROOM; ++i) {
    in[i] = input_of(rank, i);
    out[i] = UNTOUCHED;
  }
  for (size_t r = 0; r < MAX_RANKS; ++r) {
    rising[r] = r + 1;
    own[r] = (size_t)rank + 1;
    offsets[r] = 10 * r;
  }
  const int root = size - 1;
  if (verb == TUTTI_BCAST && rank == root) memcpy(out, in, ITEMS * sizeof *in);
  const bool varies = verb == TUTTI_GATHERV || verb == TUTTI_SCATTERV || verb == TUTTI_ALLGATHERV;
  const tutti_call call = {verb,
                           .in = in,
                           .out = out,
                           .count = varies ? own[0] : ITEMS,
                           .type = TUTTI_INT32,
                           .root = root,
                           .in_blocks = {verb == TUTTI_ALLTOALLV ? own : rising},
                           .out_blocks = {rising, offsets}};
  carry_out(form, &call);
  for (size_t i = 0; i < ROOM; ++i) EXPECT(out[i] == expected(verb, root, i));
}

static void reduce_in_place(void* item, tutti_type type, tutti_op op) {
  const tutti_call call = {TUTTI_ALLREDUCE, TUTTI_IN_PLACE, item, 1, type, op};
  OK(tutti_run(world, &call, NULL));
}

// The second item shows a type that is taken for a wider one.
#define TEST_NUMBER(T, type)                        \
  do {                                              \
    T items[2] = {(T)(rank - 1), 7};                \
    reduce_in_place(items, type, TUTTI_MAX);        \
    const bool wraps = (T)(-1) > 0;                 \
    EXPECT(items[0] == (T)(wraps ? -1 : size - 2)); \
    EXPECT(items[1] == 7);                          \
  } while (0)

#define TEST_LOCATED(T, type)                                      \
  do {                                                             \
    struct {                                                       \
      T value;                                                     \
      int index;                                                   \
    } item = {(T)(-rank), rank};                                   \
    reduce_in_place(&item, type, TUTTI_MIN_LOC);                   \
    EXPECT(item.value == (T)(1 - size) && item.index == size - 1); \
  } while (0)

static void test_types(void) {
  TEST_NUMBER(int8_t, TUTTI_INT8);
  TEST_NUMBER(int16_t, TUTTI_INT16);
  TEST_NUMBER(int32_t, TUTTI_INT32);
  TEST_NUMBER(int64_t, TUTTI_INT64);
  TEST_NUMBER(uint8_t, TUTTI_UINT8);
  TEST_NUMBER(uint16_t, TUTTI_UINT16);
  TEST_NUMBER(uint32_t, TUTTI_UINT32);
  TEST_NUMBER(uint64_t, TUTTI_UINT64);
  TEST_NUMBER(float, TUTTI_FLOAT);
  TEST_NUMBER(double, TUTTI_DOUBLE);
  TEST_LOCATED(int32_t, TUTTI_INT32_LOCATED);
  TEST_LOCATED(int64_t, TUTTI_INT64_LOCATED);
  TEST_LOCATED(float, TUTTI_FLOAT_LOCATED);
  TEST_LOCATED(double, TUTTI_DOUBLE_LOCATED);

  bool any = rank == size - 1;
  reduce_in_place(&any, TUTTI_BOOL, TUTTI_LOGICAL_OR);
  EXPECT(any);
  unsigned char bits = (unsigned char)(1U << rank);
  reduce_in_place(&bits, TUTTI_BYTE, TUTTI_BIT_XOR);
  EXPECT(bits == (1 << size) - 1);
  // Each factor of 2 adds one to the exponent.
  uint16_t two = 0x4000;
  reduce_in_place(&two, TUTTI_FLOAT16, TUTTI_PRODUCT);
  EXPECT(two == (15 + size) << 10);
  two = 0x4000;
  reduce_in_place(&two, TUTTI_BFLOAT16, TUTTI_PRODUCT);
  EXPECT(two == (127 + size) << 7);
  float narrow[2] = {1, 2};
  double wide[2] = {1, 2};
  reduce_in_place(narrow, TUTTI_COMPLEX_FLOAT, TUTTI_SUM);
  reduce_in_place(wide, TUTTI_COMPLEX_DOUBLE, TUTTI_SUM);
  EXPECT(narrow[1] == (float)(2 * size) && wide[1] == 2 * size);
}

struct heard {
  int calls;
  tutti_receipt receipt;
  tutti_error error;
};

static void hear(void* context, const tutti_receipt* receipt, tutti_error error,
                 const char* message) {
  struct heard* heard = context;
  EXPECT((error == TUTTI_OK) == (message == NULL));
  *heard = (struct heard){heard->calls + 1, *receipt, error};
}

static void test_messages(void) {
  const int previous = (rank + size - 1) % size;
  const int32_t pair[2] = {rank, -rank};
  int32_t got[2] = {0};
  tutti_call send = {TUTTI_SEND, pair, NULL, 2, TUTTI_INT32, .peer = (rank + 1) % size, .tag = 5};
  tutti_call receive = {TUTTI_RECEIVE, NULL, got, 2, TUTTI_INT32, .peer = TUTTI_ANY_SOURCE,
                        .tag = 5};
  tutti_request* requests[3] = {NULL};
  struct heard heard = {0};
  OK(tutti_start(world, &receive, &requests[0]));
  OK(tutti_request_on_completion(requests[0], hear, &heard));
  OK(tutti_request_set_timeout(requests[0], 60000));
  OK(tutti_start(world, &send, &requests[2]));
  size_t first = 0;
  size_t second = 0;
  OK(tutti_wait_any(requests, 3, &first));
  do OK(tutti_test_any(requests, 3, &second));
  while (second == 3);
  EXPECT(first + second == 2 && first != second);
  EXPECT(got[1] == -previous && tutti_request_receipt(requests[0]).source == previous);
  EXPECT(heard.calls == 1 && heard.receipt.tag == 5 && heard.receipt.bytes == sizeof pair);
  for (int i = 0; i < 3; ++i) tutti_request_free(requests[i]);

  tutti_receipt receipt;
  bool done = true;
  receive.tag = send.tag = 6;
  OK(tutti_probe(world, previous, 99, &done, NULL));
  EXPECT(!done);
  OK(tutti_run(world, &send, NULL));
  OK(tutti_probe(world, previous, TUTTI_ANY_TAG, NULL, &receipt));
  EXPECT(receipt.tag == 6 && receipt.bytes == sizeof pair);
  receive.count = 1;
  OK(tutti_start(world, &receive, requests));
  OK(tutti_request_on_completion(requests[0], hear, &heard));
  FAILS(tutti_wait_all(requests, 1), TUTTI_ERROR_TRUNCATED, "sent 8 bytes");
  EXPECT(heard.calls == 2 && heard.error == TUTTI_ERROR_TRUNCATED);
  tutti_request_free(requests[0]);

  OK(tutti_start(world, &receive, requests));
  OK(tutti_test_all(requests, 1, &done));
  EXPECT(!done);
  OK(tutti_request_cancel(requests[0]));
  OK(tutti_test(requests[0], &done, &receipt));
  EXPECT(done && receipt.cancelled);
  tutti_request_free(requests[0]);
}

static void test_neighbors(void) {
  const int before = (rank + size - 1) % size;
  const int after = (rank + 1) % size;
  const int32_t in[2] = {input_of(rank, 0), input_of(rank, 1)};
  int32_t out[3] = {UNTOUCHED, UNTOUCHED, UNTOUCHED};
  tutti_comm* comm;
  OK(tutti_comm_on_grid(world, (tutti_ints){(int[]){0}, 1}, (bool[]){true}, &comm));
  const tutti_topology ring = tutti_comm_topology(comm);
  EXPECT(ring.shape.values[0] == size && ring.coordinates.values[0] == rank);
  EXPECT(ring.sources.count == 2 && ring.destinations.values[1] == after);
  tutti_call call = {TUTTI_NEIGHBOR_ALLTOALL, in, out, 1, TUTTI_INT32};
  OK(tutti_run(comm, &call, NULL));
  EXPECT(out[0] == input_of(before, 1) && out[1] == input_of(after, 0));
  call.verb = TUTTI_NEIGHBOR_ALLGATHER;
  OK(tutti_run(comm, &call, NULL));
  EXPECT(out[0] == input_of(before, 0) && out[1] == input_of(after, 0) && out[2] == UNTOUCHED);
  tutti_comm_free(comm);

  const int sources[2] = {TUTTI_NOBODY, before};
  OK(tutti_comm_with_neighbors(world, (tutti_ints){sources, 2}, (tutti_ints){&after, 1}, &comm));
  const size_t one_each[2] = {1, 1};
  const size_t offsets[2] = {1, 2};
  call.out_blocks = call.in_blocks = (tutti_blocks){one_each, offsets};
  out[1] = UNTOUCHED;
  call.verb = TUTTI_NEIGHBOR_ALLGATHERV;
  OK(tutti_run(comm, &call, NULL));
  EXPECT(out[1] == UNTOUCHED && out[2] == input_of(before, 0));
  call.verb = TUTTI_NEIGHBOR_ALLTOALLV;
  OK(tutti_run(comm, &call, NULL));
  EXPECT(out[1] == UNTOUCHED && out[2] == input_of(before, 1));
  REFUSED(tutti_run(world, &call, NULL), "has no neighbours");
  tutti_comm_free(comm);
}

static int allgather_over(void* comm, const void* mine, void* all, const size_t* sizes) {
  const tutti_call call = {
      TUTTI_ALLGATHERV, mine, all, sizes[tutti_comm_rank(comm)], TUTTI_BYTE, .out_blocks = {sizes}};
  return (int)tutti_run(comm, &call, NULL);
}

static void test_communicators_and_sessions(void) {
  tutti_comm* half;
  tutti_comm* copy;
  tutti_request* ready;
  OK(tutti_comm_split(world, TUTTI_NO_COLOR, 0, &half));
  EXPECT(half == NULL);
  OK(tutti_comm_split(world, rank % 2, rank, &half));
  OK(tutti_comm_duplicate(half, &copy, &ready));
  OK(tutti_wait(ready, NULL));
  tutti_request_free(ready);
  tutti_comm_free(half);
  OK(tutti_comm_duplicate(copy, &half, NULL));
  OK(tutti_comm_set_name(half, "half"));
  EXPECT(tutti_comm_rank(half) == rank / 2 && tutti_comm_size(half) == (size + 1 - rank % 2) / 2);
  tutti_comm_free(half);
  tutti_comm_free(copy);

  tutti_session* own;
  tutti_bootstrap bootstrap = {rank, size, allgather_over, world};
  OK(tutti_session_create(&bootstrap, TUTTI_CONCURRENT, &own));
  const tutti_call barrier = {TUTTI_BARRIER};
  OK(tutti_run(tutti_world(own), &barrier, NULL));
  OK(tutti_run(world, &barrier, NULL));
  if (rank == 0) OK(tutti_session_abort(own, "enough"));
  if (size > 1)
    FAILS(tutti_run(tutti_world(own), &barrier, NULL), TUTTI_ERROR_PEER_FAILED, "enough");
  tutti_session_free(own);
  bootstrap.size = 0;
  REFUSED(tutti_session_create(&bootstrap, TUTTI_CONCURRENT, &own), "needs 0 <= rank < size");
  EXPECT(own == NULL);
}

// The last rank drops its roster, as its end would.
static void test_recovery(void) {
  tutti_roster* roster;
  OK(tutti_roster_create(&roster));
  OK(tutti_roster_enlist(roster, world));
  EXPECT(strcmp(tutti_roster_member(roster, rank), tutti_roster_handle(roster)) == 0);
  const char* stranger = "n07";
  REFUSED(tutti_roster_set(roster, &stranger, 1), "is no handle");
  if (rank != size - 1) {
    tutti_session* rest;
    OK(tutti_session_create_among(roster, 100000, TUTTI_ONE_AT_A_TIME, &rest));
    int32_t count = 1;
    const tutti_call sum = {TUTTI_ALLREDUCE, TUTTI_IN_PLACE, &count, 1, TUTTI_INT32};
    OK(tutti_run(tutti_world(rest), &sum, NULL));
    EXPECT(count == size - 1 && tutti_roster_member(roster, count) == NULL);
    tutti_session_free(rest);
  }
  tutti_roster_free(roster);
}

static void test_refusals(void) {
  float item = 0;
  const tutti_call sound = {TUTTI_ALLREDUCE, TUTTI_IN_PLACE, &item, 1, TUTTI_FLOAT};
  tutti_call call;
#define REFUSED_WITH(change, text) \
  call = sound;                    \
  change;                          \
  REFUSED(tutti_run(world, &call, NULL), text)
  REFUSED_WITH(call.verb = (tutti_verb)99, "99 is no tutti_verb");
  REFUSED_WITH(call.type = (tutti_type)-1, "-1 is no tutti_type");
  REFUSED_WITH(call.op = (tutti_op)12, "12 is no tutti_op");
  REFUSED_WITH(call.op = TUTTI_BIT_OR, "is not defined on float");
  REFUSED_WITH(call.out = NULL, "a buffer is null");
  REFUSED_WITH(call.out = TUTTI_IN_PLACE, "out cannot be");
  REFUSED_WITH(call.in = &item, "in and out overlap");
  REFUSED_WITH(call.count = SIZE_MAX, "beyond the address space");
  REFUSED_WITH(call.verb = TUTTI_ALLGATHERV, "out_blocks.counts: it cannot be NULL");
  REFUSED(tutti_run(NULL, &sound, NULL), "comm: it cannot be NULL");
  REFUSED(tutti_start(world, &sound, NULL), "request: it cannot be NULL");
  REFUSED(tutti_request_start(NULL), "not persistent");
  tutti_comm_free(world);
  OK(tutti_run(world, &sound, NULL));
}

int main(void) {
  tutti_session* session;
  OK(tutti_session_create(NULL, TUTTI_ONE_AT_A_TIME, &session));
  world = tutti_world(session);
  rank = tutti_comm_rank(world);
  size = tutti_comm_size(world);
  EXPECT(size <= MAX_RANKS);
  for (enum form form = BLOCKING; form <= PERSISTENT; ++form) {
    for (tutti_verb verb = TUTTI_BARRIER; verb <= TUTTI_ALLTOALLV; ++verb) {
      test_collective(verb, form);
    }
  }
  test_types();
  test_messages();
  test_neighbors();
  test_communicators_and_sessions();
  test_recovery();
  test_refusals();
  tutti_session_free(session);
  return EXIT_SUCCESS;
}
