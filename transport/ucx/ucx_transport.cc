#include "transport/ucx/ucx_transport.h"

#include <string>
#include <utility>

#include "base/error.h"
#include "transport/net/net_transport.h"
#include "transport/ucx/ucx_wire.h"
#include "transport/ucx/worker.h"

namespace tutti::core {

absl::StatusOr<std::unique_ptr<Transport>> ConnectUcx(Messenger& messenger,
                                                      const Settings& settings, int ranks_on_host,
                                                      bool unless_slow, OutOfBand& out_of_band) {
  using Contribution = absl::StatusOr<std::string>;
  const absl::Status slow =
      Error(Fault::kSystem, "UCX would not use the machine's fastest network");
  // Before UCX is loaded, on any rank.
  if (unless_slow) {
    absl::Status usable =
        out_of_band.FailTogether(HasFabricUnknownToUcx() ? slow : absl::OkStatus());
    if (!usable.ok()) return usable;
  }
  const absl::StatusOr<Fabric> own = SurveyFabric();
  const auto all =
      out_of_band.AllgatherOrFail(own.ok() ? Contribution(own->Encode()) : own.status());
  if (!all.ok()) return all.status();
  const absl::StatusOr<JobFabric> job = AgreeOnFabric(*all);
  if (!job.ok()) return job.status();
  if (unless_slow && job->misses_faster_device) return slow;

  absl::StatusOr<UcxWorker> worker =
      OpenUcxWorker(settings, *own, *job, {messenger.ranks(), ranks_on_host});
  auto addresses =
      out_of_band.AllgatherOrFail(worker.ok() ? WorkerAddressOf(*worker) : worker.status());
  if (!addresses.ok()) return addresses.status();

  auto wire = std::make_unique<UcxWire>(*std::move(worker), *std::move(addresses));
  const absl::Status opened = wire->Open((messenger.rank() + 1) % messenger.ranks());
  if (absl::Status status = out_of_band.FailTogether(opened); !status.ok()) return status;
  UcxWire& connecting = *wire;
  auto transport = std::make_unique<NetTransport>(messenger, std::move(wire));
  connecting.CheckPeers();  // Connects the keepalive endpoint now, while the link is known to work.
  return transport;
}

}  // namespace tutti::core
