#include "bench/model/cases.h"

#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace tutti::model {
namespace {

constexpr int kRow = 8;  // Ranks.
constexpr int kUnderWay = 8;

int rank, ranks, root;
MPI_Comm row, column, torus;
int neighbors[6];
MPI_Datatype every_other;

const Case* current;
bool blocks;
int n;  // Doubles in a block.
double *in, *out;
size_t room;
int serial;  // Changes every input, so that a stale result cannot pass.
std::vector<int> lengths, offsets;
MPI_Request requests[kUnderWay];
int started;

#define CALL(Name, Iname, ...) \
  (blocks ? MPI_##Name(__VA_ARGS__) : MPI_##Iname(__VA_ARGS__, &requests[started++]))

// Each rank's input counts up from here.
double First(int owner) { return 3.0 * serial + 7.0 * owner; }
double SumOfFirst(int owners) { return owners * (First(0) + First(owners - 1)) / 2; }

void Expect(const double* values, int count, double first, double step = 1, int stride = 1) {
  for (int i = 0; i < count; ++i, values += stride) {
    if (*values == first + i * step) continue;
    std::fprintf(stderr, "model: %s of %d doubles gave rank %d the wrong result %g, not %g\n",
                 current->name, n, rank, *values, first + i * step);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

// A block from each rank, which has taken it from `at` in its input.
void ExpectBlocks(int at) {
  for (int from = 0; from < ranks; ++from) Expect(out + from * n, n, First(from) + at);
}

void ExpectUnevenBlocks(int at) {
  for (int from = 0; from < ranks; ++from)
    Expect(out + offsets[from], lengths[from], First(from) + at);
}

void SetLengths(int (*blocks_of)(int peer)) {
  for (int peer = 0; peer < ranks; ++peer) {
    lengths[peer] = n * blocks_of(peer);
    offsets[peer] = 2 * n * peer;
  }
}

std::vector<Case> MainCases() {
  const std::vector<int> messages = {8, 1024, 32768, 524288}, parts = {8, 256, 4096};
  return {
      {"barrier", {0}, 0, [] { CALL(Barrier, Ibarrier, MPI_COMM_WORLD); }, [] {}},
      {"bcast", messages, 1, [] { CALL(Bcast, Ibcast, in, n, MPI_DOUBLE, root, MPI_COMM_WORLD); },
       [] { Expect(in, n, First(root)); }},
      {"allreduce", messages, 1,
       [] { CALL(Allreduce, Iallreduce, in, out, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); },
       [] { Expect(out, n, SumOfFirst(ranks), ranks); }},
      {"reduce", messages, 1,
       [] { CALL(Reduce, Ireduce, in, out, n, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD); },
       [] { Expect(out, rank == root ? n : 0, SumOfFirst(ranks), ranks); }},
      {"allgather", parts, 1,
       [] { CALL(Allgather, Iallgather, in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, MPI_COMM_WORLD); },
       [] { ExpectBlocks(0); }},
      {"alltoall", parts, ranks,
       [] { CALL(Alltoall, Ialltoall, in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, MPI_COMM_WORLD); },
       [] { ExpectBlocks(rank * n); }},
      {"reduce_scatter", parts, ranks,
       [] {
         CALL(Reduce_scatter_block, Ireduce_scatter_block, in, out, n, MPI_DOUBLE, MPI_SUM,
              MPI_COMM_WORLD);
       },
       [] { Expect(out, n, SumOfFirst(ranks) + 1.0 * ranks * rank * n, ranks); }},
  };
}

void MakeCommunicatorsAndTypes() {
  MPI_Comm_split(MPI_COMM_WORLD, rank / kRow, rank, &row);
  MPI_Comm_split(MPI_COMM_WORLD, rank % kRow, rank, &column);
  int shape[3] = {};
  const int periodic[] = {1, 1, 1};
  MPI_Dims_create(ranks, 3, shape);
  MPI_Cart_create(MPI_COMM_WORLD, 3, shape, periodic, 0, &torus);
  for (int axis = 0; axis < 3; ++axis) {
    MPI_Cart_shift(torus, axis, 1, &neighbors[2 * axis], &neighbors[2 * axis + 1]);
  }
  MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &every_other);
  MPI_Type_commit(&every_other);
}

std::vector<Case> WideCases() {
  const std::vector<int> sizes = {8, 2048};
  return {
      {"gather", sizes, 1,
       [] { CALL(Gather, Igather, in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, root, MPI_COMM_WORLD); },
       [] { rank == root ? ExpectBlocks(0) : void(); }},
      {"scatter", sizes, ranks,
       [] { CALL(Scatter, Iscatter, in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, root, MPI_COMM_WORLD); },
       [] { Expect(out, n, First(root) + rank * n); }},
      {"allgatherv", sizes, 2,
       [] {
         CALL(Allgatherv, Iallgatherv, in, lengths[rank], MPI_DOUBLE, out, lengths.data(),
              offsets.data(), MPI_DOUBLE, MPI_COMM_WORLD);
       },
       [] { ExpectUnevenBlocks(0); }, [] { SetLengths([](int peer) { return peer % 3; }); }},
      {"alltoallv", sizes, 2 * ranks,
       [] {
         CALL(Alltoallv, Ialltoallv, in, lengths.data(), offsets.data(), MPI_DOUBLE, out,
              lengths.data(), offsets.data(), MPI_DOUBLE, MPI_COMM_WORLD);
       },
       [] { ExpectUnevenBlocks(offsets[rank]); },
       [] { SetLengths([](int peer) { return (peer + rank) % 4 == 1 ? 1 : 0; }); }},
      {"scan", sizes, 1, [] { CALL(Scan, Iscan, in, out, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); },
       [] { Expect(out, n, SumOfFirst(rank + 1), rank + 1); }},
      {"allreduce_rows", sizes, 1,
       [] { CALL(Allreduce, Iallreduce, in, out, n, MPI_DOUBLE, MPI_MAX, row); },
       [] { Expect(out, n, First(rank - rank % kRow + kRow - 1)); }},
      {"allreduce_columns", sizes, 1,
       [] { CALL(Allreduce, Iallreduce, in, out, n, MPI_DOUBLE, MPI_MAX, column); },
       [] { Expect(out, n, First(ranks - kRow + rank % kRow)); }},
      {"bcast_columns", sizes, 1,
       [] { CALL(Bcast, Ibcast, in, n, MPI_DOUBLE, root / kRow, column); },
       [] { Expect(in, n, First(root - root % kRow + rank % kRow)); }},
      {"allreduce_x8", sizes, kUnderWay,
       [] {
         for (int at = 0; at < kUnderWay * n; at += n) {
           CALL(Allreduce, Iallreduce, in + at, out + at, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
         }
       },
       [] { Expect(out, kUnderWay * n, SumOfFirst(ranks), ranks); }},
      {"bcast_strided", sizes, 2,
       [] { CALL(Bcast, Ibcast, in, n, every_other, root, MPI_COMM_WORLD); },
       [] {
         Expect(in, n, First(root), 2, 2);
         Expect(in + 1, n, First(rank) + 1, 2, 2);
       }},
      // All faces are equal, because MPIs differ on which is which if an axis has two ranks.
      {"neighbor_alltoall", sizes, 1,
       [] {
         CALL(Neighbor_alltoall, Ineighbor_alltoall, in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, torus);
       },
       [] {
         for (int face = 0; face < 6; ++face) Expect(out + face * n, n, First(neighbors[face]));
       },
       [] {
         for (int face = 1; face < 6; ++face) std::copy_n(in, n, in + face * n);
       }},
  };
}

// On huge pages, as most clusters give them.
void Reallocate(double*& buffer) {
  std::free(buffer);
  buffer = static_cast<double*>(std::aligned_alloc(2 << 20, room));
  if (buffer == nullptr) {
    std::fprintf(stderr, "model: rank %d has no memory for %zu bytes\n", rank, room);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  madvise(buffer, room, MADV_HUGEPAGE);
}

}  // namespace

std::vector<Case> MakeCases(bool wide) {
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  root = ranks / 3;  // Rank 0 would flatter libraries that send everything through it.
  lengths.resize(ranks);
  offsets.resize(ranks);
  if (wide) MakeCommunicatorsAndTypes();
  return wide ? WideCases() : MainCases();
}

void ChooseCase(const Case& chosen, int bytes, bool blocking) {
  current = &chosen;
  blocks = blocking;
  n = bytes / sizeof(double);
  const size_t needed = size_t{2} * std::max(ranks, kUnderWay) * bytes;
  if (needed < room) return;
  room = (needed / (16 << 20) + 1) * (16 << 20);
  Reallocate(in);
  Reallocate(out);
}

const void* Input() { return in; }

void WriteInput() {
  ++serial;
  const double first = First(rank);
  for (int i = 0, count = current->input_blocks * n; i < count; ++i) in[i] = first + i;
  if (current->prepare != nullptr) current->prepare();
}

void MakeCall() {
  started = 0;
  current->call();
  if (started == 1) MPI_Wait(requests, MPI_STATUS_IGNORE);
  if (started > 1) MPI_Waitall(started, requests, MPI_STATUSES_IGNORE);
}

void CheckResult() { current->check(); }

}  // namespace tutti::model
