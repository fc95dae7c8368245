// growth ROW N does one kind of work, N times or with N objects, on two ranks. It is a plain MPI
// program. It prints the seconds that the work took, and a rank's peak memory in MB.

#include <mpi.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace {

using Requests = std::vector<MPI_Request>;

int rank = 0;

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double PeakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

double Time(const std::function<void()>& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = Now();
  work();
  return Now() - start;
}

void Require(bool holds) {
  if (!holds) MPI_Abort(MPI_COMM_WORLD, 1);
}

// `poll` returns how many requests it has completed.
double PollAllreduces(int n, int (*poll)(Requests&)) {
  std::vector<int> sums(n, 1);
  Requests requests(n);
  const double seconds = Time([&] {
    for (int i = 0; i < n; ++i) {
      MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[i]);
    }
    for (int done = 0; done < n;) done += poll(requests);
  });
  Require(sums == std::vector(n, 2));
  return seconds;
}

int PollAll(Requests& requests) {
  const auto count = static_cast<int>(requests.size());
  int done = 0;
  MPI_Testall(count, requests.data(), &done, MPI_STATUSES_IGNORE);
  return done * count;
}

int PollSome(Requests& requests) {
  static std::vector<int> indices(requests.size());
  int done = 0;
  MPI_Testsome(static_cast<int>(requests.size()), requests.data(), &done, indices.data(),
               MPI_STATUSES_IGNORE);
  return done;
}

int AwaitAny(Requests& requests) {
  int index = 0;
  MPI_Waitany(static_cast<int>(requests.size()), requests.data(), &index, MPI_STATUS_IGNORE);
  return 1;
}

double ReceiveBesideABarrier(int n) {
  return Time([&] {
    MPI_Request barrier = MPI_REQUEST_NULL;
    if (rank == 0) {
      MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
      Requests requests(n);
      for (MPI_Request& request : requests)
        MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
      for (int i = 0; i < n; ++i) AwaitAny(requests);
      MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
      for (int i = 0; i < n; ++i) MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
      MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    }
    MPI_Wait(&barrier, MPI_STATUS_IGNORE);
  });
}

double AllreduceBesideBcasts(int n) {
  MPI_Comm other = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  std::vector<int> items(n);
  Requests requests(n);
  const auto post = [&] {
    for (int i = 0; i < n; ++i) MPI_Ibcast(&items[i], 1, MPI_INT, 1, other, &requests[i]);
  };
  if (rank == 0) post();
  const double seconds = Time([] {
    int sum = 0;
    for (int i = 0; i < 1000; ++i)
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  });
  if (rank == 1) post();
  MPI_Waitall(n, requests.data(), MPI_STATUSES_IGNORE);
  return seconds;
}

double PostAheadOfALateRank(int n) {
  constexpr int kCount = 2048;
  std::vector<std::vector<int>> sums(n, std::vector(kCount, 1));
  Requests requests(n);
  const double seconds = Time([&] {
    if (rank == 1) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < n; ++i) {
      MPI_Iallreduce(MPI_IN_PLACE, sums[i].data(), kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                     &requests[i]);
    }
    if (rank == 0) MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Waitall(n, requests.data(), MPI_STATUSES_IGNORE);
  });
  Require(sums.back().back() == 2);
  return seconds;
}

void* Touched(void* block) {
  Require(block != nullptr);
  *static_cast<volatile char*>(block) = 1;
  return block;
}

double FragmentTheHeap(int n) {
  std::vector<void*> blocks(n);
  return Time([&] {
    for (void*& block : blocks) block = Touched(std::malloc(32 << 10));
    for (int i = 0; i < n; i += 2) std::free(blocks[i]);
    for (int i = 0; i < n; i += 2) blocks[i] = Touched(std::malloc(64 << 10));
  });
}

double GrowOneBlock(int n) {
  constexpr size_t kStep = 64 << 10;
  return Time([&] {
    char* block = nullptr;
    for (size_t i = 0; std::cmp_less(i, n); ++i) {
      block = static_cast<char*>(Touched(std::realloc(block, (i + 1) * kStep)));
      std::memset(block + i * kStep, 1, kStep);
    }
    std::free(block);
  });
}

// Every second int of a buffer, but for a gap that keeps the type from being a vector.
MPI_Datatype Indexed(int blocks) {
  std::vector<int> offsets(blocks);
  for (int i = 0; i < blocks; ++i) offsets[i] = 2 * i + i / 3;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_indexed(blocks, std::vector(blocks, 1).data(), offsets.data(), MPI_INT, &type);
  return type;
}

MPI_Datatype StructOfIndexed(int members) {
  constexpr int kBlocks = 2000;
  std::vector<MPI_Aint> offsets(members);
  for (int i = 0; i < members; ++i) offsets[i] = sizeof(int) * 3 * kBlocks * i;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(members, std::vector(members, 1).data(), offsets.data(),
                         std::vector(members, Indexed(kBlocks)).data(), &type);
  return type;
}

double BuildAndBroadcast(MPI_Datatype (*build)(int), int n) {
  return Time([&] {
    MPI_Datatype type = build(n);
    MPI_Type_commit(&type);
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    std::vector<char> data(extent, static_cast<char>(rank));
    MPI_Bcast(data.data(), 1, type, 1, MPI_COMM_WORLD);
    Require(data.front() == 1);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const double start = Now();
  MPI_Init(&argc, &argv);
  const double init_seconds = Now() - start;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::map<std::string, std::function<double(int)>> rows = {
      {"testall", [](int n) { return PollAllreduces(n, PollAll); }},
      {"testsome", [](int n) { return PollAllreduces(n, PollSome); }},
      {"waitany", [](int n) { return PollAllreduces(n, AwaitAny); }},
      {"waitany-native", ReceiveBesideABarrier},
      {"beside-bcasts", AllreduceBesideBcasts},
      {"ahead", PostAheadOfALateRank},
      {"heap-fragments", FragmentTheHeap},
      {"heap-realloc", GrowOneBlock},
      {"struct", [](int n) { return BuildAndBroadcast(StructOfIndexed, n); }},
      {"flat-type", [](int n) { return BuildAndBroadcast(Indexed, n); }},
      {"init", [&](int /*n*/) { return init_seconds; }}};
  Require(argc == 3 && rows.contains(argv[1]));
  std::array<double, 2> cost = {rows.at(argv[1])(std::stoi(argv[2])), PeakMegabytes()};
  MPI_Allreduce(MPI_IN_PLACE, cost.data(), 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) std::printf("%.4f %.0f\n", cost[0], cost[1]);
  MPI_Finalize();
  return 0;
}
