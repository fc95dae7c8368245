#include "bootstrap/startup.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/hash.h"
#include "base/site_file.h"
#include "coll/ml/tuning/rule_file.h"
#include "coll/ml/tuning/shadows.h"
#include "diagnostics/profile/profiler.h"
#include "diagnostics/start.h"
#include "topo/survey.h"
#include "transport/net/net_transport.h"
#include "transport/shm/connect.h"
#include "transport/ucx/fabric.h"
#include "transport/ucx/ucx_transport.h"

namespace tutti::core {
namespace {

class Starter {
 public:
  Starter(OutOfBand& out_of_band, NativeSide& native, SiteDefaults site_defaults)
      : out_of_band_(out_of_band), native_(native), site_defaults_(site_defaults) {}

  absl::StatusOr<std::unique_ptr<Engine>> Start(Threading threading) {
    const absl::StatusOr<std::string> introduction = LookAround();
    absl::StatusOr<JobFacts> facts = MeetRanks(out_of_band_, settings_, introduction);
    if (!facts.ok()) return facts.status();
    native_.abilities = facts->abilities;
    engine_ = std::make_unique<Engine>(
        settings_, rank(), std::make_shared<const Layout>(std::move(facts->layout)), threading);
    engine_->scheduler().OpenDoorbells();
    engine_->scheduler().ReserveEmergencyMemory();
    engine_->collectives().SetTuning(std::move(tuning_));

    ConnectWithinHost(facts->leader_address);
    if (absl::Status status = FinishTogether(); !status.ok()) return status;
    const bool compares = settings_.compare && native_.open_wire != nullptr;
    if (settings_.profile && !compares) Profiler::Start(*engine_, native_.name);
    return std::move(engine_);
  }

  void Tell(const std::string& notice) const {
    if (rank() == 0 && settings_.quiet != Toggle::kOn) Notify(notice);
  }

 private:
  int rank() const { return out_of_band_.rank(); }
  bool may_leave_ucx() const {
    return settings_.network != Network::kUcx && native_.open_wire != nullptr;
  }

  // All that a rank can do by itself. Returns its introduction.
  absl::StatusOr<std::string> LookAround() {
    if (!native_.obstacle.ok()) return native_.obstacle;
    const absl::StatusOr<LoadedSettings> loaded = ReadSettings(site_defaults_);
    if (!loaded.ok()) return loaded.status();
    settings_ = loaded->settings;
    if (rank() == 0) std::ranges::for_each(loaded->warnings, Notify);
    for (const std::string& warning : loaded->site.warnings) Tell(warning);
    if (absl::Status status = loaded->SiteStatus(); !status.ok()) return status;
    KeepOutputsApart(out_of_band_.subfolder());
    NarrowNodeMap(out_of_band_.job_ranks());
    absl::StatusOr<std::vector<Rule>> tuning = ReadTuning(settings_);
    if (!tuning.ok()) return Blame(tuning.status(), settings_, {"TUTTI_TUNING"});
    tuning_ = *std::move(tuning);
    for (const std::string& warning : ShadowWarnings(tuning_)) Tell(warning);
    absl::StatusOr<std::string> survey = SurveySelf(settings_);
    if (!survey.ok()) return survey;
    native_.abilities.progress_thread = settings_.progress_thread;
    native_.abilities.fabric_suits_ucx = !HasFabricUnknownToUcx();
    return Introduce(settings_, tuning_, *survey, link_.address(), native_.abilities);
  }

  // The profile's files go to the first session of the whole job. Others add their name.
  void KeepOutputsApart(const std::string& name) {
    static std::atomic<bool> files_taken = false;
    const bool takes_files = out_of_band_.job_ranks().empty() && !files_taken.exchange(true);
    if (name.empty()) return;
    for (std::string* folder : {&settings_.trace, &settings_.record, &settings_.replay}) {
      if (!folder->empty()) *folder += "/" + name;
    }
    for (std::string* file : {&settings_.profile_json, &settings_.profile_html}) {
      std::filesystem::path path(*file);
      std::error_code absent;
      if (takes_files || path.empty() || std::filesystem::is_other(path, absent)) continue;
      *file = path.replace_extension(name + path.extension().string());
    }
  }

  // A map that does not fit this session may describe the job of which it is a part.
  void NarrowNodeMap(std::span<const int> job_ranks) {
    std::vector<int>& map = settings_.node_map;
    if (job_ranks.empty() || map.size() == job_ranks.size() ||
        std::ranges::max(job_ranks) >= std::ssize(map))
      return;
    std::vector<int> own;
    for (const int job_rank : job_ranks) own.push_back(map[job_rank]);
    map = std::move(own);
  }

  void ConnectWithinHost(const std::string& leader_address) {
    std::vector<int> neighbours = engine_->layout().NeighboursOf(rank());
    ranks_on_host_ = static_cast<int>(neighbours.size());
    link_.Join(leader_address,
               static_cast<int>(std::ranges::find(neighbours, rank()) - neighbours.begin()),
               ranks_on_host_);
    SharedMemory shared =
        ConnectSharedMemory(engine_->messenger(), settings_, std::move(neighbours), link_);
    // The ranks of a host have shared memory together or not at all, so all decide this alike.
    needs_network_ = out_of_band_.size() > (shared.transport != nullptr ? ranks_on_host_ : 1);
    if (shared.transport == nullptr) return link_.Disconnect();
    engine_->messenger().Attach(std::move(shared.transport));
    engine_->SetSharedHeap(std::move(shared.heap));
  }

  // Null if UCX is not even tried.
  absl::StatusOr<std::unique_ptr<Wire>> TryUcx(UcxAttempt attempt) {
    if (!needs_network_ || settings_.network == Network::kMpi ||
        (may_leave_ucx() && !native_.abilities.fabric_suits_ucx)) {
      return nullptr;
    }
    return OpenUcxWire(settings_, ranks_on_host_, attempt, out_of_band_, link_);
  }

  // Fails if `own` has on any rank. Otherwise `ucx` gets the first failure of any rank's, if any.
  absl::Status Vote(const absl::Status& own, absl::StatusOr<std::unique_ptr<Wire>>& ucx) {
    const std::string complaint = ucx.ok() ? "" : EncodeOutcome(ucx.status());
    const absl::StatusOr<std::string> first_complaint = out_of_band_.ExchangeOrFail(
        own.ok() ? absl::StatusOr<std::string>(complaint) : own, [](OutOfBand::Parts parts) {
          const auto first = std::ranges::find_if_not(parts, &std::string::empty);
          return first != parts.end() ? *first : std::string();
        });
    if (first_complaint.ok() && !first_complaint->empty())
      ucx = DecodeOutcome(*first_complaint).status();
    return first_complaint.status();
  }

  absl::Status StartOwnParts() {
    if (needs_network_ && settings_.network == Network::kMpi && native_.open_wire == nullptr) {
      return Blame(
          Error(Fault::kSetting, "TUTTI_NETWORK=mpi is only for MPI programs under `tutti exec`"),
          settings_, {"TUTTI_NETWORK"});
    }
    absl::Status status = StartDiagnostics(*engine_);
    if (!status.ok() || !settings_.progress_thread) return status;
    return Blame(engine_->StartProgressThread(), settings_, {"TUTTI_PROGRESS_CPU"});
  }

  // One vote covers the rest, in which UCX may fail without failing the start.
  absl::Status FinishTogether() {
    auto ucx = TryUcx(may_leave_ucx() ? UcxAttempt::kBeforeNative : UcxAttempt::kBeforeTcp);
    if (absl::Status voted = Vote(StartOwnParts(), ucx); !voted.ok()) return voted;
    if (absl::Status cause = ucx.status(); !cause.ok()) {
      if (may_leave_ucx()) {
        ucx = nullptr;
      } else if (native_.open_wire == nullptr) {
        ucx = TryUcx(UcxAttempt::kTcpOrNothing);
        if (absl::Status voted = Vote(absl::OkStatus(), ucx); !voted.ok()) return voted;
      }
      if (!ucx.ok()) return cause;
      const std::string taken = may_leave_ucx() ? "the native MPI" : "TCP";
      Tell("taking " + taken + " as the network: " + MessageOf(cause));
    }
    if (needs_network_) AttachNetwork(*std::move(ucx));
    return absl::OkStatus();
  }

  void AttachNetwork(std::unique_ptr<Wire> ucx) {
    const EngineGuard guard(engine_->scheduler());
    engine_->SetNetwork(ucx != nullptr ? Network::kUcx : Network::kMpi);
    engine_->messenger().Attach(std::make_unique<NetTransport>(
        engine_->messenger(),
        ucx != nullptr ? std::move(ucx) : native_.open_wire(engine_->scheduler())));
  }

  OutOfBand& out_of_band_;
  NativeSide& native_;
  const SiteDefaults site_defaults_;
  Settings settings_{};
  std::vector<Rule> tuning_;
  HostLink link_;
  int ranks_on_host_ = 1;
  bool needs_network_ = false;
  std::unique_ptr<Engine> engine_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> StartEngine(OutOfBand& out_of_band, Threading threading,
                                                    NativeSide* native) {
  const auto no_traps = ScopedFloatMode::NoTraps();
  if (native != nullptr) return Starter(out_of_band, *native, SiteDefaults::kRead).Start(threading);
  NativeSide none;
  {
    Starter first(out_of_band, none, SiteDefaults::kRead);
    absl::StatusOr<std::unique_ptr<Engine>> engine = first.Start(threading);
    if (FaultOf(engine.status()) != Fault::kSite) return engine;
    first.Tell("ignoring the site's file: " + MessageOf(engine.status()));
  }
  return Starter(out_of_band, none, SiteDefaults::kIgnore).Start(threading);
}

absl::Status StopEngine(std::unique_ptr<Engine> engine) {
  // A context of its own, so that ranks which are out of step on the world still meet here.
  constexpr uint64_t kFarewellContext = HashText("farewell");
  const EngineGuard guard(engine->scheduler());
  engine->EndRun();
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
