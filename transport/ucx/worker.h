// A UCX context and worker of Tutti's own, set up for the fabric at hand. It changes nothing in the
// environment, so a native MPI's use of UCX is not affected.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/lifeline.h"
#include "base/settings.h"
#include "coll/sched/progress_source.h"
#include "transport/net/wire.h"
#include "transport/ucx/fabric.h"
#include "transport/ucx/library.h"

namespace tutti::core {

using WorkerHandle = Owned<ucp_worker, &UcxFunctions::ucp_worker_destroy>;

struct UcxWorker {
  Owned<ucp_context, &UcxFunctions::ucp_cleanup> context;
  WorkerHandle handle;
  // Only over TCP. Two workers that connect to each other share one socket, and only the side that
  // opened it probes it. Nobody connects to this worker, so its sockets are its own.
  WorkerHandle keepalive_worker;
  std::optional<Lifeline> lifeline;  // In its place on verbs, where no kernel answers for a rank.
  WireTraits traits;
  // False where UCX has only shared memory, on which it refuses to watch for dead peers, and on
  // EFA.
  bool detects_failures = false;
  int wakeup_descriptor = kMustBePolled;
};

struct JobSize {
  int ranks = 1;
  int ranks_on_host = 1;
  int peers = 0;  // So many must be within reach.
};

absl::StatusOr<UcxWorker> OpenUcxWorker(const Settings& settings, const Fabric& own,
                                        const JobSize& size);

// Fills in the traits on which all ranks must agree.
void SuitTraitsTo(const JobFabric& job, const Settings& settings, WireTraits& traits);

// Loads UCX, and asks it what it has found.
absl::StatusOr<Fabric> SurveyFabric();

// What others need to reach a worker and to name it.
struct WorkerAddress {
  explicit WorkerAddress(std::string_view encoded);

  std::string host;
  int lifeline_port = 0;
  std::string ucp;
};

absl::StatusOr<std::string> WorkerAddressOf(const UcxWorker& worker);  // Encoded.

}  // namespace tutti::core
