// A plain MPI program that times and checks collectives on virtual cores. Rank 0 prints the call,
// the bytes of the message or of a block, and the median of three times in microseconds.
#include <mpi.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "bench/manycore/virtual_cores.h"

namespace tutti::bench {
namespace {

constexpr int kMaxBytes = 4 << 20;

struct Trial {
  // Changes with every call, so that a stale result cannot pass.
  double Input(int owner, long i) const {
    return static_cast<double>(3L * serial + 7L * owner + i);
  }
  double Sum(long i) const { return ranks * Input(0, i) + 3.5 * ranks * (ranks - 1); }

  double* in;
  double* out;
  int rank;
  int ranks;
  int root;
  int count;
  int serial;
};

struct Collective {
  const char* name;
  bool has_blocks;
  int (*start)(const Trial& t, MPI_Request* request);
  bool (*is_right)(const Trial& t, long i);  // For each i below the doubles of all blocks.
};

constexpr std::array<Collective, 6> kCollectives = {{
    {"ibcast", false,
     [](const Trial& t, MPI_Request* r) {
       return MPI_Ibcast(t.in, t.count, MPI_DOUBLE, t.root, MPI_COMM_WORLD, r);
     },
     [](const Trial& t, long i) { return t.in[i] == t.Input(t.root, i); }},
    {"iallreduce", false,
     [](const Trial& t, MPI_Request* r) {
       return MPI_Iallreduce(t.in, t.out, t.count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, r);
     },
     [](const Trial& t, long i) { return t.out[i] == t.Sum(i); }},
    {"ireduce", false,
     [](const Trial& t, MPI_Request* r) {
       return MPI_Ireduce(t.in, t.out, t.count, MPI_DOUBLE, MPI_SUM, t.root, MPI_COMM_WORLD, r);
     },
     [](const Trial& t, long i) { return t.rank != t.root || t.out[i] == t.Sum(i); }},
    {"iallgather", true,
     [](const Trial& t, MPI_Request* r) {
       return MPI_Iallgather(t.in, t.count, MPI_DOUBLE, t.out, t.count, MPI_DOUBLE, MPI_COMM_WORLD,
                             r);
     },
     [](const Trial& t, long i) {
       return t.out[i] == t.Input(static_cast<int>(i / t.count), i % t.count);
     }},
    {"ialltoall", true,
     [](const Trial& t, MPI_Request* r) {
       return MPI_Ialltoall(t.in, t.count, MPI_DOUBLE, t.out, t.count, MPI_DOUBLE, MPI_COMM_WORLD,
                            r);
     },
     [](const Trial& t, long i) {
       return t.out[i] ==
              t.Input(static_cast<int>(i / t.count), long{t.rank} * t.count + i % t.count);
     }},
    {"ireduce_scatter", true,
     [](const Trial& t, MPI_Request* r) {
       return MPI_Ireduce_scatter_block(t.in, t.out, t.count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                                        r);
     },
     [](const Trial& t, long i) {
       return i >= t.count || t.out[i] == t.Sum(long{t.rank} * t.count + i);
     }},
}};

// On huge pages, as most clusters give them.
double* NewBuffer() {
  void* memory = std::aligned_alloc(2 << 20, kMaxBytes);
  madvise(memory, kMaxBytes, MADV_HUGEPAGE);
  return static_cast<double*>(memory);
}

double TimeOnce(const Collective& collective, Trial& trial) {
  const long doubles = long{trial.count} * (collective.has_blocks ? trial.ranks : 1);
  ++trial.serial;
  for (long i = 0; i < doubles; ++i) trial.in[i] = trial.Input(trial.rank, i);
  const double time = TimeOnVirtualCores([&] {
    MPI_Request request = MPI_REQUEST_NULL;
    collective.start(trial, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  for (long i = 0; i < doubles; ++i) {
    if (collective.is_right(trial, i)) continue;
    std::fprintf(stderr, "%s is wrong on rank %d, at element %ld\n", collective.name, trial.rank,
                 i);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return time;
}

void TimeAll() {
  Trial trial = {NewBuffer(), NewBuffer()};
  MPI_Comm_rank(MPI_COMM_WORLD, &trial.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &trial.ranks);
  if (trial.ranks > kMaxVirtualCores) {
    std::fprintf(stderr, "there are only %d virtual cores\n", kMaxVirtualCores);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  trial.root = trial.ranks / 3;
  StartVirtualCores();
  for (const Collective& collective : kCollectives) {
    for (const int bytes : {kMaxBytes / 16, kMaxBytes}) {
      trial.count = bytes / 8 / (collective.has_blocks ? trial.ranks : 1);
      TimeOnce(collective, trial);  // It maps what the others need.
      std::array<double, 3> times{};
      for (double& time : times) time = TimeOnce(collective, trial);
      std::ranges::sort(times);
      if (trial.rank == 0) std::printf("%s %d %.0f\n", collective.name, 8 * trial.count, times[1]);
    }
  }
}

}  // namespace
}  // namespace tutti::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  tutti::bench::TimeAll();
  MPI_Finalize();
  return 0;
}
