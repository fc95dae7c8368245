// Starts the engine after MPI_Init, or steps aside, and stops it in MPI_Finalize.

#include "mpi/replay/start.h"

#include <cstdlib>
#include <string>
#include <vector>

#include "base/settings.h"
#include "comm/startup.h"
#include "mpi/allgather_strings.h"
#include "mpi/session.h"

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
    std::vector<std::string> parts;
    const int code = AllgatherStrings(comm_, mine, parts);
    if (code != MPI_SUCCESS) return HostStatus(code, "MPI_Allgatherv");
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

// Open MPI does not speak PMI-1, so under such a launcher each copy takes itself for the whole job.
void WarnIfLaunchedApart(int ranks) {
  const char* launched = std::getenv("PMI_SIZE");
  if (!kOpenMpi || ranks != 1 || launched == nullptr || std::string_view(launched) == "1") return;
  Notify(std::string("the launcher started ") + launched +
         " ranks, but Open MPI runs each as a job of its own; start it with Open MPI's mpirun");
}

void StartJob() {
  auto job = std::make_unique<Job>();
  WarnIfLaunchedApart(job->out_of_band.size());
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

extern "C" [[gnu::visibility("default")]] void
tutti_attach(  // NOLINT(readability-identifier-naming)
    const Switchboard& switchboard) {
  int initialized = 0;
  PMPI_Initialized(&initialized);
  if (initialized == 0) return;
  targets = &switchboard.targets;
  next_definitions = &switchboard.next;
  jumps = switchboard.jumps;
  StartJob();
}

}  // namespace tutti::core::mpi
