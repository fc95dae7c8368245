#include "transport/ucx/ucx_transport.h"

#include <string>
#include <utility>

#include "transport/net/net_transport.h"
#include "transport/ucx/ucx_wire.h"
#include "transport/ucx/worker.h"

namespace tutti::core {

absl::StatusOr<std::unique_ptr<Transport>> ConnectUcx(Messenger& messenger,
                                                      const Settings& settings,
                                                      OutOfBand& out_of_band) {
  using Contribution = absl::StatusOr<std::string>;
  absl::StatusOr<UcxWorker> worker = OpenUcxWorker(settings);
  auto cards = out_of_band.AllgatherOrFail(worker.ok() ? CardOf(*worker) : worker.status());
  if (!cards.ok()) return cards.status();

  auto wire = std::make_unique<UcxWire>(*std::move(worker), *std::move(cards));
  const absl::Status opened = wire->Open((messenger.rank() + 1) % messenger.ranks());
  const auto all_opened =
      out_of_band.AllgatherOrFail(opened.ok() ? Contribution("") : Contribution(opened));
  if (!all_opened.ok()) return all_opened.status();
  UcxWire& connecting = *wire;
  auto transport = std::make_unique<NetTransport>(messenger, std::move(wire));
  connecting.Patrol();  // Sends the guard's greeting now, while the link is known to work.
  return transport;
}

}  // namespace tutti::core
