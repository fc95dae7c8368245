// Sums a vector over all ranks, in C. Run it with: tutti run -n 4 ./allreduce_c
#include <stdio.h>
#include <stdlib.h>
#include <tutti/tutti_c.h>

enum { COUNT = 1000 };

static void check(tutti_error error) {
  if (error == TUTTI_OK) return;
  fprintf(stderr, "%s\n", tutti_error_message());
  exit(EXIT_FAILURE);
}

int main(void) {
  tutti_session* session;
  check(tutti_session_create(NULL, TUTTI_ONE_AT_A_TIME, &session));
  tutti_comm* world = tutti_world(session);

  double mine[COUNT];
  double total[COUNT];
  for (int i = 0; i < COUNT; ++i) mine[i] = tutti_comm_rank(world) + 1;

  const tutti_call call = {TUTTI_ALLREDUCE, .in = mine,           .out = total,
                           .count = COUNT,  .type = TUTTI_DOUBLE, .op = TUTTI_SUM};
  tutti_request* sum;
  check(tutti_start(world, &call, &sum));
  // The sum goes on in the background, while this rank is free to compute.
  check(tutti_wait(sum, NULL));
  tutti_request_free(sum);

  if (tutti_comm_rank(world) == 0) printf("1 + ... + %d = %g\n", tutti_comm_size(world), total[0]);
  tutti_session_free(session);
  return EXIT_SUCCESS;
}
