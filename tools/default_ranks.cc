#include "tools/default_ranks.h"

#include "topo/hardware.h"

namespace tutti::core {

absl::StatusOr<int> DefaultRanks(const Settings& settings) {
  if (!settings.node_map.empty()) return std::ssize(settings.node_map);
  if (!settings.topology.empty()) {
    const absl::StatusOr<Hardware> pretend = Hardware::Pretend(settings.topology);
    if (!pretend.ok()) return pretend.status();
    return std::ssize(pretend->PlacesOfCpus());
  }
  const absl::StatusOr<Hardware> hardware = Hardware::OfThisMachine();
  if (!hardware.ok()) return hardware.status();
  const absl::StatusOr<CpuList> allowed = AllowedCpus();
  if (!allowed.ok()) return allowed.status();
  return std::ssize(hardware->CoresAmong(*allowed));
}

}  // namespace tutti::core
