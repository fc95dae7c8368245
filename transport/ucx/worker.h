// A UCX context and worker of Tutti's own, set up for the fabric at hand. It changes nothing in the
// environment, so a native MPI's use of UCX is not affected.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "coll/sched/progress_source.h"
#include "transport/net/wire.h"
#include "transport/ucx/fabric.h"
#include "transport/ucx/library.h"

namespace tutti::core {

template <auto kRelease>
struct Releaser {
  void operator()(auto* handle) const { (ucx.*kRelease)(handle); }
};

using WorkerHandle = std::unique_ptr<ucp_worker, Releaser<&UcxFunctions::ucp_worker_destroy>>;

struct UcxWorker {
  std::unique_ptr<ucp_context, Releaser<&UcxFunctions::ucp_cleanup>> context;
  WorkerHandle handle;
  // Only over TCP. Two workers that connect to each other share one socket, and only the side that
  // opened it probes it. Nobody connects to this worker, so its sockets are its own.
  WorkerHandle keepalive_worker;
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

// What others need to reach a worker and to name it: its host, a zero byte, and its address.
absl::StatusOr<std::string> WorkerAddressOf(const UcxWorker& worker);
std::string HostIn(const std::string& address);
const ucp_address_t* UcpAddressIn(const std::string& address);

absl::Status UcxError(std::string_view action, ucs_status_t status);

}  // namespace tutti::core
