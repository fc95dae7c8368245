#include "bootstrap/startup.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "bootstrap/load_tuning.h"
#include "diagnostics/start.h"
#include "transport/net/net_transport.h"
#include "transport/shm/connect.h"
#include "transport/ucx/ucx_transport.h"

namespace tutti::core {
namespace {

// One line for each setting on which the ranks must agree.
std::string AgreedPart(const Settings& settings) {
  std::string lines;
  for (const SettingSpec& spec : SettingSpecs()) {
    if (spec.ranks_must_agree) absl::StrAppend(&lines, spec.name, "=", spec.print(settings), "\n");
  }
  return lines;
}

absl::Status CheckAgreement(const std::vector<std::string>& parts) {
  for (size_t rank = 1; rank < parts.size(); ++rank) {
    if (parts[rank] == parts[0]) continue;
    const std::vector<std::string> first = absl::StrSplit(parts[0], '\n');
    const std::vector<std::string> other = absl::StrSplit(parts[rank], '\n');
    const auto [mine, theirs] = std::ranges::mismatch(first, other);
    if (mine == first.end() || theirs == other.end()) {
      return Error(Fault::kSetting, absl::StrCat("ranks 0 and ", rank, " run different releases"));
    }
    return Error(Fault::kSetting,
                 absl::StrCat("all ranks must have the same setting, but rank 0 has ", *mine,
                              " and rank ", rank, " has ", *theirs));
  }
  return absl::OkStatus();
}

absl::StatusOr<Settings> AgreeOnSettings(OutOfBand& out_of_band) {
  const std::vector<std::string> environment = TuttiEnvironment();
  if (out_of_band.rank() == 0) {
    for (const std::string& warning : UnknownSettingWarnings(environment)) Notify(warning);
  }
  absl::StatusOr<Settings> settings = ParseSettings(environment);
  const auto parts = out_of_band.AllgatherOrFail(
      settings.ok() ? absl::StatusOr<std::string>(AgreedPart(*settings)) : settings.status());
  if (!parts.ok()) return parts.status();
  if (absl::Status difference = CheckAgreement(*parts); !difference.ok()) return difference;
  return settings;
}

absl::StatusOr<Layout> SurveyJob(const Settings& settings, OutOfBand& out_of_band) {
  const auto surveys = out_of_band.AllgatherOrFail(SurveySelf(settings));
  if (!surveys.ok()) return surveys.status();
  return LayOut(settings, *surveys);
}

absl::Status ConnectNetwork(Engine& engine, OutOfBand& out_of_band,
                            const NativeWireFactory& open_native_wire) {
  const Network wanted = engine.settings().network;
  if (wanted != Network::kMpi) {
    const std::vector<Place>& places = engine.layout().places;
    const auto neighbours =
        std::ranges::count(places, places[out_of_band.rank()].host, &Place::host);
    const bool has_other = wanted == Network::kAuto && open_native_wire != nullptr;
    auto transport = ConnectUcx(engine.messenger(), engine.settings(), static_cast<int>(neighbours),
                                has_other, out_of_band);
    if (transport.ok()) {
      engine.messenger().Attach(*std::move(transport));
      engine.SetNetwork(Network::kUcx);
    }
    if (transport.ok() || !has_other) return transport.status();
  }
  if (open_native_wire == nullptr) {
    return Error(Fault::kSetting, "TUTTI_NETWORK=mpi is only for MPI programs under `tutti exec`");
  }
  engine.messenger().Attach(
      std::make_unique<NetTransport>(engine.messenger(), open_native_wire(engine.scheduler())));
  engine.SetNetwork(Network::kMpi);
  return absl::OkStatus();
}

absl::Status ConnectTransports(Engine& engine, OutOfBand& out_of_band,
                               const NativeWireFactory& open_native_wire) {
  if (out_of_band.size() == 1) return absl::OkStatus();
  absl::StatusOr<SharedMemory> shared = ConnectSharedMemory(engine.messenger(), engine.settings(),
                                                            engine.layout().places, out_of_band);
  if (!shared.ok()) return shared.status();
  // The ranks of a host have shared memory together or not at all, so all decide this alike.
  const bool needs_network = engine.layout().host_names.size() > 1 || shared->transport == nullptr;
  if (shared->transport != nullptr) engine.messenger().Attach(std::move(shared->transport));
  engine.SetSharedHeap(std::move(shared->heap));
  return needs_network ? ConnectNetwork(engine, out_of_band, open_native_wire) : absl::OkStatus();
}

absl::Status StartProgress(Engine& engine, OutOfBand& /*out_of_band*/) {
  return engine.settings().progress_thread ? engine.StartProgressThread() : absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> StartEngine(OutOfBand& out_of_band, Threading threading,
                                                    const NativeWireFactory& open_native_wire) {
  const auto no_traps = ScopedFloatMode::NoTraps();
  absl::StatusOr<Settings> settings = AgreeOnSettings(out_of_band);
  if (!settings.ok()) return settings.status();
  // A topology file may be unreadable on some hosts only.
  absl::StatusOr<Layout> layout = SurveyJob(*settings, out_of_band);
  if (absl::Status status = out_of_band.FailTogether(layout.status()); !status.ok()) return status;

  auto engine =
      std::make_unique<Engine>(*std::move(settings), out_of_band.rank(),
                               std::make_shared<const Layout>(*std::move(layout)), threading);
  engine->scheduler().OpenDoorbells();
  engine->scheduler().ReserveEmergencyMemory();
  absl::Status connected =
      out_of_band.FailTogether(ConnectTransports(*engine, out_of_band, open_native_wire));
  if (!connected.ok()) return connected;
  for (const auto stage : {LoadTuning, StartDiagnostics, StartProgress}) {
    absl::Status status = out_of_band.FailTogether(stage(*engine, out_of_band));
    if (!status.ok()) return status;
  }
  return engine;
}

absl::Status StopEngine(std::unique_ptr<Engine> engine) {
  // A context of its own, so that ranks which are out of step on the world still meet here.
  constexpr uint64_t kFarewellContext = HashText("farewell");
  const EngineGuard guard(engine->scheduler());
  const std::unique_ptr<Communicator> everybody =
      engine->Adopt(engine->world().team().world_ranks(), kFarewellContext);
  everybody->SetName(engine->world().context().Name());
  const Call barrier{.name = "finalize"};
  absl::Status status = everybody->Run(barrier);
  engine->messenger().Depart();
  // Nobody closes a connection before its peer expects that.
  everybody->Run(barrier).IgnoreError();
  return status;
}

}  // namespace tutti::core
