// A C program that makes a session from a communicator whose ranks run backwards.
#include <stdio.h>
#include <tutti/tutti_mpi.h>

// Rank 1 reaches the barrier only after rank 0's MPI has answered it, and rank 0 is in Tutti by
// then.
static bool BarrierBehindAMessage(tutti_session* session, int rank, bool by_testing) {
  const tutti_call barrier = {TUTTI_BARRIER};
  MPI_Request receive = MPI_REQUEST_NULL;
  tutti_request* request = NULL;
  bool done = false;
  if (rank == 0) MPI_Irecv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &receive);
  if (rank == 1) {
    for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.1;) {
    }
    MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  tutti_error error = tutti_start(tutti_world(session), &barrier, &request);
  while (by_testing && !done && error == TUTTI_OK) error = tutti_test(request, &done, NULL);
  if (error == TUTTI_OK) error = tutti_wait(request, NULL);
  tutti_request_free(request);
  MPI_Wait(&receive, MPI_STATUS_IGNORE);
  return error == TUTTI_OK;
}

int main(int argc, char** argv) {
  int rank = 0;
  int stray = 0;
  MPI_Comm backwards;
  MPI_Request wildcard;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &backwards);
  // It would take a message of the start-up that was sent on the caller's communicator.
  MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, backwards, &wildcard);

  tutti_session* session;
  if (tutti_session_create_mpi(MPI_COMM_NULL, TUTTI_ONE_AT_A_TIME, &session) == TUTTI_OK) return 1;
  if (tutti_session_create_mpi(backwards, TUTTI_ONE_AT_A_TIME, &session) != TUTTI_OK) return 2;
  MPI_Cancel(&wildcard);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  MPI_Comm_free(&backwards);

  int first = rank;
  const tutti_call call = {TUTTI_BCAST, .out = &first, .count = 1, .type = TUTTI_INT32};
  if (tutti_run(tutti_world(session), &call, NULL) != TUTTI_OK) return 3;
  if (rank == 0) printf("the session's rank 0 is rank %d\n", first);
  if (!BarrierBehindAMessage(session, rank, false)) return 4;
  if (!BarrierBehindAMessage(session, rank, true)) return 5;
  if (argc == 1) tutti_session_free(session);
  MPI_Finalize();
  if (argc > 1) tutti_session_free(session);
  return 0;
}
