// Starts the engine after MPI_Init, or steps aside, and stops it in MPI_Finalize.

#include "mpi/session.h"

#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

#include "base/settings.h"
#include "comm/startup.h"
#include "mpi/replay_start.h"

namespace tutti::core::mpi {
namespace {

class HostOutOfBand final : public OutOfBand {
 public:
  HostOutOfBand() {
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm_);
    PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    PMPI_Comm_rank(comm_, &rank_);
    PMPI_Comm_size(comm_, &size_);
  }
  HostOutOfBand(const HostOutOfBand&) = delete;
  HostOutOfBand& operator=(const HostOutOfBand&) = delete;
  ~HostOutOfBand() override { PMPI_Comm_free(&comm_); }

  MPI_Comm comm() const { return comm_; }
  int rank() const override { return rank_; }
  int size() const override { return size_; }

  absl::StatusOr<std::vector<std::string>> Allgather(const std::string& mine) override {
    const int length = static_cast<int>(mine.size());
    std::vector<int> lengths(size_);
    int code = PMPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, comm_);
    if (code != MPI_SUCCESS) return HostStatus(code, "MPI_Allgather");
    std::vector<int> offsets(size_);
    std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
    std::string all(offsets.back() + lengths.back(), '\0');
    code = PMPI_Allgatherv(mine.data(), length, MPI_BYTE, all.data(), lengths.data(),
                           offsets.data(), MPI_BYTE, comm_);
    if (code != MPI_SUCCESS) return HostStatus(code, "MPI_Allgatherv");
    std::vector<std::string> parts(size_);
    for (int rank = 0; rank < size_; ++rank) parts[rank] = all.substr(offsets[rank], lengths[rank]);
    return parts;
  }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

// What MPI_Finalize takes apart, besides the session.
struct Job {
  HostOutOfBand out_of_band;
  std::unique_ptr<Engine> engine;
};

// Why this rank cannot be served, or nothing. StartEngine reports bad settings.
std::string FindObstacle() {
  const absl::StatusOr<Settings> settings = ParseSettings(TuttiEnvironment());
  if (!settings.ok()) return "";
  if (const auto runtime = FindGpuRuntime(); runtime && !settings->allow_gpu) {
    return *runtime +
           " is loaded, and Tutti cannot read device memory (TUTTI_ALLOW_GPU=1 says that "
           "collectives get none)";
  }
  if (const auto name = FindShadowedEntry(targets)) {
    return "the program, or a tool linked into it, defines " + *name + " itself";
  }
  return MessageOf(RedirectFortranBindings(FortranReplacements()));
}

bool AllCanBeServed(OutOfBand& out_of_band) {
  const absl::StatusOr<std::vector<std::string>> obstacles = out_of_band.Allgather(FindObstacle());
  std::string reason = MessageOf(obstacles.status());
  for (int rank = 0; reason.empty() && rank < out_of_band.size(); ++rank) {
    const std::string& obstacle = (*obstacles)[rank];
    if (!obstacle.empty()) reason = "on rank " + std::to_string(rank) + ", " + obstacle;
  }
  if (reason.empty()) return true;
  if (out_of_band.rank() == 0) Notify("leaving this job to the host MPI: " + reason);
  return false;
}

void PrintUsage() {
  for (size_t i = 0; i < kEntryCount; ++i) {
    const auto [engine, host] = session->usage[i];
    if (engine + host == 0) continue;
    Notify(std::string(kEntryNames[i]) + " engine=" + std::to_string(engine) +
           " host=" + std::to_string(host));
  }
}

// Later calls, from the attribute callbacks of MPI_COMM_WORLD, may still free shared memory.
void HandBackToHost() {
  for (size_t i = 0; i < kEntryCount; ++i) {
    const AnyFunction host = (*next_definitions)[i];
    if (host != nullptr && static_cast<Entry>(i) != Entry::MPI_Free_mem) (*targets)[i] = host;
  }
}

int OnFinalize(MPI_Comm /*self*/, int /*key*/, void* value, void* /*state*/) {
  const std::unique_ptr<Job> job(static_cast<Job*>(value));
  PrintUsage();
  StopReplay();
  absl::Status status = session->AwaitAllRanks();
  HandBackToHost();
  job->engine->scheduler().SetIdleHook(nullptr);
  delete std::exchange(session, nullptr);
  status.Update(StopEngine(std::move(job->engine)));
  if (!status.ok()) Notify(MessageOf(status));
  return MPI_SUCCESS;
}

// MPI_Finalize begins by deleting these attributes, the oldest last. So the engine still serves
// the callbacks of libraries that clean up in the same way.
void StopAtFinalize(std::unique_ptr<Job> job) {
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, OnFinalize, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, job.release());
  PMPI_Comm_free_keyval(&key);
}

[[noreturn]] void EndJob(std::unique_ptr<Job> job, const absl::Status& error) {
  if (job->out_of_band.rank() == 0) Notify(MessageOf(error));
  PMPI_Barrier(job->out_of_band.comm());
  job.reset();
  PMPI_Finalize();
  std::exit(EXIT_FAILURE);
}

void Start() {
  auto job = std::make_unique<Job>();
  if (!AllCanBeServed(job->out_of_band)) return;
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  absl::StatusOr<std::unique_ptr<Engine>> engine =
      StartEngine(job->out_of_band,
                  level == MPI_THREAD_MULTIPLE ? Threading::kMultiple : Threading::kSerialized);
  if (!engine.ok()) EndJob(std::move(job), engine.status());
  job->engine = *std::move(engine);
  const absl::Status opened = OpenReplay(job->engine->settings(), job->out_of_band);
  if (!opened.ok()) EndJob(std::move(job), opened);
  session = new Session(*job->engine, job->out_of_band.comm());
  ServeCollectives();
  ServeConstructors();
  ServeCompletionCalls();
  ServeRequestCalls();
  ServeHostWaits();
  ServeResources();
  InterposeReplay();
  StopAtFinalize(std::move(job));
}

}  // namespace

Session::Session(Engine& started, MPI_Comm quiet)
    : engine(started),
      scheduler(engine.scheduler()),
      completion(engine.completion()),
      counting(engine.settings().stats && engine.world().rank() == 0),
      tokens(scheduler),
      communicators(engine),
      datatypes(scheduler, quiet),
      operations(scheduler),
      duplications(engine, communicators),
      host_completion(completion, scheduler, duplications, quiet),
      null_request(engine.plain_requests().null()) {
  MPI_Request none = MPI_REQUEST_NULL;
  PMPI_Wait(&none, &empty_status);
  empty_status.MPI_ERROR = MPI_SUCCESS;
}

absl::Status Session::AwaitAllRanks() {
  const Visit visit(scheduler);
  return engine.world().Run({.collective = Collective::kBarrier, .name = "MPI_Finalize"});
}

int Session::Fail(MPI_Comm comm, const absl::Status& error) {
  if (communicators.Find(comm) == nullptr) comm = MPI_COMM_WORLD;
  const Excursion outside(scheduler);
  return Raise(comm, error);
}

extern "C" [[gnu::visibility("default")]] void
tutti_attach(  // NOLINT(readability-identifier-naming)
    const Switchboard& switchboard) {
  int initialized = 0;
  PMPI_Initialized(&initialized);
  if (initialized == 0) return;
  targets = &switchboard.targets;
  next_definitions = &switchboard.next;
  Start();
}

}  // namespace tutti::core::mpi
