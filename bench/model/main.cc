// An MPI program that times collectives on the modelled machine. For each case it prints the name,
// the bytes, and the microseconds of the nonblocking and the blocking form. `compare` starts it.

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "bench/model/cases.h"
#include "bench/model/model.h"
#include "bench/model/trace.h"

namespace tutti::model {
namespace {

struct Options {
  Place place = {};
  bool wide = false;
  bool pretend_cores = false;
  std::vector<std::string> only;
  std::vector<int> sizes;
  int real_cpu = 0;
  int traced_rank = -1;
};

[[noreturn]] void Refuse(const std::string& why) {
  std::fprintf(stderr, "model: %s\n", why.c_str());
  MPI_Abort(MPI_COMM_WORLD, 2);
  std::abort();
}

double CheckedCall(Series& series, Precision precision) {
  // New input is in its writer's cache alone, which matters if peers can read it in place.
  series.IsShared(Input()) ? void(series.Run(WriteInput, Precision::kRough)) : WriteInput();
  const Picos took = series.Run(MakeCall, precision);
  CheckResult();
  return static_cast<double>(took) / (1000 * kNs);
}

double Microseconds(const Options& options) {
  for (int i = 0; i < 2; ++i) {  // For what is set up on first use.
    WriteInput();
    MakeCall();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  Series series(options.real_cpu);
  // Short calls are repeated until the libraries' rings have gone round and are cached.
  double spent = 0;
  for (int i = 0; i < 40 && spent < 100; ++i) spent += CheckedCall(series, Precision::kRough);
  // A library's periodic task can slow two calls in a row.
  std::vector<double> samples;
  for (spent = 0; samples.size() < 7 && spent < 30; spent += samples.back()) {
    samples.push_back(CheckedCall(series, Precision::kFine));
  }
  std::sort(samples.begin(), samples.end());
  return samples[(samples.size() - 1) / 2];
}

void TimeCase(const Case& timed, int bytes, const Options& options) {
  const std::string name = timed.name + (" " + std::to_string(bytes));
  double micros[2];
  for (const bool blocking : {false, true}) {
    ChooseCase(timed, bytes, blocking);
    micros[blocking] = Microseconds(options);
    if (me.rank == options.traced_rank) PrintTrace(((blocking ? "" : "i") + name).c_str());
  }
  if (me.rank == 0) std::printf("%s %.3f %.3f\n", name.c_str(), micros[0], micros[1]);
  std::fflush(stdout);
}

void OpenModel(Place place) {
  MPI_Comm_rank(MPI_COMM_WORLD, &place.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &place.ranks);
  if (place.ranks < 2 || place.ranks > kMaxRanks || place.ranks > kMaxHosts * place.cores) {
    Refuse("it takes 2 to 256 ranks on up to 64 hosts; the launcher gave " +
           std::to_string(place.ranks));
  }
  const bool several = place.ranks > place.cores;
  char host[64] = {};
  gethostname(host, sizeof host - 1);
  if (several && host != "host" + std::to_string(place.host() + 1)) {
    Refuse("the ranks do not fill the pretend hosts in order");
  }
  // Pretend hosts share their /run, and not their /dev/shm.
  int job = getpid();
  MPI_Bcast(&job, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const std::string file =
      (several ? "/run/tutti-model." : "/dev/shm/tutti-model.") + std::to_string(job);
  Open(place, file.c_str());
  MPI_Barrier(MPI_COMM_WORLD);
  unlink(file.c_str());
}

void TimeCases(const Options& options) {
  if (options.wide && me.ranks % 8 != 0) Refuse("--wide needs a multiple of 8 ranks");
  const std::vector<Case> cases = MakeCases(options.wide);
  std::string names;
  for (const Case& each : cases) names += std::string(" ") + each.name;
  for (const std::string& name : options.only) {
    if ((names + " ").find(" " + name + " ") == std::string::npos) {
      Refuse("--only takes" + names + ", not " + name);
    }
  }
  for (const int bytes : options.sizes) {
    if (bytes % 8 != 0) Refuse("--sizes takes multiples of 8, not " + std::to_string(bytes));
  }
  for (const Case& each : cases) {
    if (!options.only.empty() && std::ranges::count(options.only, each.name) == 0) continue;
    const bool own_sizes = options.sizes.empty() || each.input_blocks == 0;
    for (const int bytes : own_sizes ? each.sizes : options.sizes) TimeCase(each, bytes, options);
  }
}

int Main(int argc, char** argv) {
  Options options;
  CLI::App app;
  Place& place = options.place;
  app.add_option("--cores", place.cores)->required()->check(CLI::Range(1, kMaxCores));
  app.add_option("--cores-per-cache", place.cores_per_cache)
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_option("--cores-per-package", place.cores_per_package)
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_flag("--pretend-cores", options.pretend_cores);
  app.add_flag("--wide", options.wide);
  app.add_option("--only", options.only)->delimiter(',');
  app.add_option("--sizes", options.sizes)->delimiter(',')->check(CLI::Range(8, 1 << 24));
  app.add_option("--cpu", options.real_cpu);
  app.add_option("--trace", options.traced_rank);
  CLI11_PARSE(app, argc, argv);

  if (options.pretend_cores) PretendCores();
  MPI_Init(&argc, &argv);
  OpenModel(place);
  TimeCases(options);
  MPI_Finalize();
  return 0;
}

}  // namespace
}  // namespace tutti::model

int main(int argc, char** argv) { return tutti::model::Main(argc, argv); }
