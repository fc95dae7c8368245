// Starts the engine after MPI_Init, or steps aside, and stops it in MPI_Finalize.

#include "mpi/replay/start.h"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/site_file.h"
#include "bootstrap/startup.h"
#include "mpi/calls/compare.h"
#include "mpi/heap/blocks.h"
#include "mpi/native_exchange.h"
#include "mpi/native_wire.h"
#include "mpi/obstacles.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

class NativeOutOfBand final : public OutOfBand {
 public:
  explicit NativeOutOfBand(MPI_Comm comm) : comm_(comm) {
    PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    PMPI_Comm_rank(comm_, &rank_);
    PMPI_Comm_size(comm_, &size_);
  }
  NativeOutOfBand(const NativeOutOfBand&) = delete;
  NativeOutOfBand& operator=(const NativeOutOfBand&) = delete;
  ~NativeOutOfBand() override { PMPI_Comm_free(&comm_); }

  MPI_Comm comm() const { return comm_; }
  int rank() const override { return rank_; }
  int size() const override { return size_; }

  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool reads) override {
    return NativeExchange(comm_).Run(mine, summarize, reads);
  }

 private:
  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
};

// What MPI_Finalize takes apart, besides the session.
struct Job {
  explicit Job(MPI_Comm comm) : out_of_band(comm) {}

  NativeOutOfBand out_of_band;
  std::unique_ptr<Engine> engine;
};

// MPIs go on to say how they were built, after a comma or on further lines.
std::string NameOfNativeMpi() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  PMPI_Get_library_version(text.data(), &length);
  text.resize(std::strcspn(text.c_str(), ",\n"));
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty()), " ");
}

NativeSide DescribeNativeSide(const Settings& settings, MPI_Comm comm) {
  int level = MPI_THREAD_SINGLE;
  PMPI_Query_thread(&level);
  return {.name = NameOfNativeMpi(),
          .obstacle = FindObstacle(settings),
          .abilities = {.native_hook = Progress::NativeHasHook(),
                        .native_thread_multiple = level == MPI_THREAD_MULTIPLE},
          .open_wire = [comm, timeout = settings.link_timeout_seconds](Scheduler& scheduler) {
            return std::make_unique<NativeWire>(comm, scheduler.blocks(), timeout);
          }};
}

Driver DriverFor(const Abilities& all, bool on_native_wire) {
  // MPICH forbids MPI calls inside its hook, and the wire would make them.
  if (all.native_hook && (native_is_open_mpi || !on_native_wire)) return Driver::kNativeHook;
  if (!all.progress_thread) return Driver::kNothing;
  return on_native_wire && !all.native_thread_multiple ? Driver::kProgressThreadOnHost
                                                       : Driver::kProgressThread;
}

void StepAside(const OutOfBand& out_of_band, const Settings& settings, const absl::Status& cause) {
  const bool quiet = settings.quiet == Toggle::kAuto ? !FindExclusion(settings).ok()
                                                     : settings.quiet == Toggle::kOn;
  if (out_of_band.rank() != 0 || quiet) return;
  Notify("leaving this job to the host MPI: " + MessageOf(cause));
}

void ServeSharedHeap(Engine& engine) {
  if (!engine.settings().shared_heap ||
      engine.layout().NeighboursOf(engine.world().rank()).size() == 1) {
    return;
  }
  const absl::Status status = HeapBlocks::ServeMalloc(engine.shared_heap());
  if (status.ok()) return;
  Notify("rank " + std::to_string(engine.world().rank()) +
         " has no shared heap: " + MessageOf(status));
}

void PrintUsage() {
  if (const std::optional<Network> network = session->engine.network();
      network && session->counting) {
    Notify(std::string("network=") + NameOf(*network));
  }
  for (size_t i = 0; i < kEntryCount; ++i) {
    const auto [engine, native] = session->usage[i];
    if (engine + native == 0) continue;
    Notify(std::string(kEntryNames[i]) + " engine=" + std::to_string(engine) +
           " host=" + std::to_string(native));
  }
}

int OnFinalize(MPI_Comm /*self*/, int /*key*/, void* value, void* /*state*/) {
  const std::unique_ptr<Job> job(static_cast<Job*>(value));
  PrintUsage();
  StopReplay();
  absl::Status status = session->AwaitAllRanks();
  *targets = *native_functions;
  any_token_out = false;
  delete std::exchange(session, nullptr);
  status.Update(StopEngine(std::move(job->engine)));
  if (!status.ok()) Notify(MessageOf(status));
  return MPI_SUCCESS;
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, and MPICH's goes on with the
// world's, the oldest last. So the engine still serves libraries that clean up in the same way.
void StopAtFinalize(std::unique_ptr<Job> job) {
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, OnFinalize, &key, nullptr);
  PMPI_Comm_set_attr(native_is_open_mpi ? MPI_COMM_SELF : MPI_COMM_WORLD, key, job.release());
  PMPI_Comm_free_keyval(&key);
}

[[noreturn]] void EndJob(std::unique_ptr<Job> job, const absl::Status& error) {
  if (job->out_of_band.rank() == 0) Notify(MessageOf(error));
  PMPI_Barrier(job->out_of_band.comm());
  job.reset();
  PMPI_Finalize();
  std::exit(EXIT_FAILURE);
}

// The log has failed on all ranks. They take rank 0's word for whose fault that is.
void GiveUpOnReplay(std::unique_ptr<Job> job, const absl::Status& error) {
  const Settings settings = job->engine->settings();
  const absl::Status blamed =
      Blame(Error(Fault::kSetting, MessageOf(error)), settings,
            {"TUTTI_RECORD", "TUTTI_RECORD_PAYLOADS", "TUTTI_REPLAY", "TUTTI_REPLAY_RANK"});
  const absl::Status verdict = job->out_of_band.FailTogether(blamed);
  if (FaultOf(verdict) != Fault::kSite) EndJob(std::move(job), error);
  StepAside(job->out_of_band, settings, blamed);
  job->engine->ReportAtEnd(nullptr);
  StopEngine(std::move(job->engine)).IgnoreError();
}

// Open MPI does not speak PMI-1, so under such a launcher each copy takes itself for the whole job.
void WarnIfLaunchedApart(int ranks) {
  const char* launched = std::getenv("PMI_SIZE");
  if (!native_is_open_mpi || ranks != 1 || launched == nullptr || std::string_view(launched) == "1")
    return;
  Notify(std::string("the launcher started ") + launched +
         " ranks, but Open MPI runs each as a job of its own; start it with Open MPI's mpirun");
}

// The threads of an MPI session come through Tutti's entry points and hooks, whatever thread level
// the world has.
void ExpectSessions() {
  const EngineGuard guard(session->scheduler);
  if (std::exchange(session->beside_mpi_sessions, true)) return;
  session->scheduler.AdmitThreads();
  BlockingCalls::AdmitThreads();
  WatchThreadsInReplay();
}

int OpenMpiSession(MPI_Info info, MPI_Errhandler handler, void* opened) {
  ExpectSessions();
  return CallNative(Entry::MPI_Session_init, info, handler, opened);
}

void StartJob(MPI_Comm comm, bool uses_sessions) {
  auto job = std::make_unique<Job>(comm);
  WarnIfLaunchedApart(job->out_of_band.size());
  const absl::StatusOr<LoadedSettings> loaded = ReadSettings();  // StartEngine reports bad ones.
  const Settings settings = loaded.ok() ? loaded->settings : DefaultSettings();
  NativeSide native = DescribeNativeSide(settings, comm);
  absl::StatusOr<std::unique_ptr<Engine>> engine = StartEngine(
      job->out_of_band,
      native.abilities.native_thread_multiple ? Threading::kMultiple : Threading::kSerialized,
      &native);
  if (FaultOf(engine.status()) == Fault::kSetting) EndJob(std::move(job), engine.status());
  if (!engine.ok()) return StepAside(job->out_of_band, settings, engine.status());
  job->engine = *std::move(engine);
  const absl::Status opened = OpenReplay(job->engine->settings(), job->out_of_band);
  if (!opened.ok()) return GiveUpOnReplay(std::move(job), opened);
  session =
      new Session(*job->engine, job->out_of_band.comm(),
                  DriverFor(native.abilities,
                            job->engine->network().value_or(Network::kAuto) == Network::kMpi));
  ServeCollectives();
  ServeConstructors();
  ServeCompletionCalls();
  ServeRequestCalls();
  ServeFreeingCalls();
  ServeSharedHeap(*job->engine);
  InterposeComparison(native.name);
  InterposeReplay();
  SetTarget(Entry::MPI_Session_init, OpenMpiSession);
  if (uses_sessions) ExpectSessions();
  StopAtFinalize(std::move(job));
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void tutti_attach(FunctionTable& its_targets,
                                                            const FunctionTable& native,
                                                            uintptr_t comm, bool uses_sessions) {
  targets = &its_targets;
  native_functions = &native;
  native_is_open_mpi = dlsym(RTLD_DEFAULT, "opal_progress_register") != nullptr;
  StartJob(HandleOf<MPI_Comm>(comm), uses_sessions);
}

}  // namespace tutti::core::mpi
