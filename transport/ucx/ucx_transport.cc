#include "transport/ucx/ucx_transport.h"

#include <string>
#include <utility>

#include "transport/net/net_transport.h"
#include "transport/ucx/ucx_wire.h"
#include "transport/ucx/worker.h"

namespace tutti::core {

absl::StatusOr<Network> ConnectUcx(Messenger& messenger, const Settings& settings,
                                   OutOfBand& out_of_band) {
  using Contribution = absl::StatusOr<std::string>;
  const absl::StatusOr<Fabric> own = SurveyFabric();
  const auto all =
      out_of_band.AllgatherOrFail(own.ok() ? Contribution(own->Encode()) : own.status());
  if (!all.ok()) return all.status();
  const absl::StatusOr<JobFabric> job = AgreeOnFabric(*all);
  if (!job.ok()) return job.status();

  absl::StatusOr<UcxWorker> worker = OpenUcxWorker(settings, *own, *job);
  auto addresses =
      out_of_band.AllgatherOrFail(worker.ok() ? WorkerAddressOf(*worker) : worker.status());
  if (!addresses.ok()) return addresses.status();

  auto wire = std::make_unique<UcxWire>(*std::move(worker), *std::move(addresses));
  const absl::Status opened = wire->Open((messenger.rank() + 1) % messenger.ranks());
  if (absl::Status status = out_of_band.FailTogether(opened); !status.ok()) return status;
  UcxWire& connecting = *wire;
  auto transport = std::make_unique<NetTransport>(messenger, std::move(wire));
  connecting.CheckPeers();  // Sends the guard's greeting now, while the link is known to work.
  return Network{std::move(transport), job->misses_faster_device};
}

}  // namespace tutti::core
