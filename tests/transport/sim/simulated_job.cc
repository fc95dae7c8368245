#include "tests/transport/sim/simulated_job.h"

#include <string>

#include "base/error.h"

namespace tutti::core {
namespace {

// Small, so that modest messages take every way through the protocol.
constexpr size_t kPacketBytes = 8 << 10;
constexpr size_t kLockstepPacketBytes = 1 << 20;

std::shared_ptr<const Layout> LayoutOf(const std::vector<Place>& places) {
  std::vector<Layout::Host> hosts;
  for (const Place& place : places) {
    if (place.host == std::ssize(hosts)) hosts.push_back({"host" + std::to_string(place.host)});
  }
  return std::make_shared<Layout>(places, std::move(hosts));
}

std::string AwaitedBy(const Messenger& messenger) {
  std::string peers;
  for (int peer = 0; peer < messenger.ranks(); ++peer) {
    if (messenger.Expects(peer)) peers += " " + std::to_string(peer);
  }
  return peers.empty() ? "no receive" : "a message from" + peers;
}

}  // namespace

std::vector<Place> Cluster(const ClusterShape& shape) {
  std::vector<Place> places;
  for (int host = 0; host < shape.hosts; ++host) {
    for (int package = 0; package < shape.packages; ++package) {
      for (int cache = package * shape.caches; cache < (package + 1) * shape.caches; ++cache) {
        places.insert(places.end(), shape.cores, {host, package, package, cache});
      }
    }
  }
  return places;
}

SimulatedJob::SimulatedJob(const std::vector<Place>& places, const Settings& settings,
                           std::optional<uint64_t> seed, bool boards)
    : network_(places, seed,
               {.packet_bytes = seed ? kPacketBytes : kLockstepPacketBytes,
                .rdma = settings.rdma == Toggle::kOn}) {
  const std::shared_ptr<const Layout> layout = LayoutOf(places);
  for (int rank = 0; std::cmp_less(rank, places.size()); ++rank) {
    engines_.push_back(std::make_unique<Engine>(settings, rank, layout, Threading::kSerialized));
    network_.Join(engines_.back()->messenger());
  }
  if (boards) network_.OpenBoards();
}

absl::Status SimulatedJob::Run(std::span<Request* const> requests) {
  const bool done = network_.RunUntil([&requests] {
    while (!requests.empty() && !requests.front()->pending()) requests = requests.subspan(1);
    return requests.empty();
  });
  return done ? absl::OkStatus() : Deadlock();
}

absl::Status SimulatedJob::Finish(std::span<Request* const> requests) {
  absl::Status status = Run(requests);
  if (!status.ok()) return status;
  for (Request* request : requests) {
    status.Update(request->status());
    request->Retire();
  }
  return status;
}

absl::Status SimulatedJob::Deadlock() const {
  constexpr int kMaxNamed = 16;
  std::string text = "deadlock";
  for (int rank = 0, named = 0; rank < size() && named < kMaxNamed; ++rank) {
    Engine& engine = *engines_[rank];
    if (engine.scheduler().idle()) continue;
    text += "; rank " + std::to_string(rank) + " awaits " + AwaitedBy(engine.messenger());
    ++named;
  }
  return Error(Fault::kRequest, text);
}

}  // namespace tutti::core
