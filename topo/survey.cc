#include "topo/survey.h"

#include <sys/stat.h>

#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/read_file.h"
#include "base/site_file.h"
#include "base/tcp.h"
#include "topo/crowding.h"
#include "topo/hardware.h"
#include "topo/locality.h"
#include "topo/network_devices.h"

namespace tutti::core {
namespace {

// What /proc does not show is left empty.
absl::StatusOr<Locality> AskKernel() {
  absl::StatusOr<CpuList> cpus = AllowedCpus();
  if (!cpus.ok()) return cpus.status();
  struct stat network{};
  const bool has_namespace = stat("/proc/self/ns/net", &network) == 0;
  return Locality{.host_name = HostName(),
                  .boot_id = ReadSmallFile("/proc/sys/kernel/random/boot_id").value_or(""),
                  .network_namespace = has_namespace ? std::to_string(network.st_ino) : "",
                  .cpus = *std::move(cpus),
                  .quotas = ReadCpuQuotas("/proc/self")};
}

// Takes the first rank of the host.
using MapOfHost = absl::FunctionRef<CpuMap(size_t)>;

// A pretend host is a part of a real one, never more.
std::vector<Place> AssignHosts(std::span<const Locality> ranks, std::span<const int> node_map,
                               MapOfHost map_of, std::vector<Layout::Host>& hosts) {
  const std::vector<bool> crowded = FindCrowded(ranks);
  std::vector<Place> places;
  std::vector<CpuMap> maps;
  std::map<std::tuple<std::string, std::string, std::string, int>, int32_t> numbers;
  for (size_t r = 0; r < ranks.size(); ++r) {
    const Locality& rank = ranks[r];
    const int part = node_map.empty() ? 0 : node_map[r];
    const auto [host, is_new] =
        numbers.try_emplace({rank.host_name, rank.boot_id, rank.network_namespace, part},
                            static_cast<int32_t>(numbers.size()));
    if (is_new) {
      hosts.push_back({node_map.empty() ? rank.host_name : absl::StrCat(rank.host_name, "/", part),
                       crowded[r]});
      maps.push_back(map_of(r));
    }
    Place& place = places.emplace_back(maps[host->second].PlaceOf(rank.cpus));
    place.host = host->second;
    place.near_network = rank.near_network;
  }
  return places;
}

// Says for each host whether its ranks outnumber the seats.
std::vector<bool> MoveOnto(const Hardware& hardware, size_t hosts, std::vector<Place>& places) {
  const std::vector<Place> seats = hardware.PlacesOfCpus();
  std::vector<size_t> seated(hosts);
  std::vector<bool> overfull(hosts);
  for (Place& place : places) {
    const int32_t host = place.host;
    overfull[host] = seated[host] >= seats.size();
    place = seats[seated[host]++ % seats.size()];
    place.host = host;
  }
  return overfull;
}

// Ranks that really run on pretend hosts share this machine's cores. Imagined ones do not.
enum class Ranks : bool { kReal, kImagined };

absl::StatusOr<Layout> LayOutRanks(const Settings& settings, std::span<const Locality> ranks,
                                   MapOfHost map_of, Ranks kind) {
  if (!settings.node_map.empty() && settings.node_map.size() != ranks.size()) {
    const absl::Status error = Error(
        Fault::kSetting, absl::StrCat("TUTTI_NODE_MAP needs one host number for each of the ",
                                      ranks.size(), " ranks, but has ", settings.node_map.size()));
    return Blame(error, settings, {"TUTTI_NODE_MAP"});
  }
  std::vector<Layout::Host> hosts;
  std::vector<Place> places = AssignHosts(ranks, settings.node_map, map_of, hosts);
  std::vector<bool> overfull(hosts.size());
  if (!settings.topology.empty()) {
    const absl::StatusOr<Hardware> hardware = Hardware::Pretend(settings.topology);
    if (!hardware.ok()) return Blame(hardware.status(), settings, {"TUTTI_TOPOLOGY"});
    overfull = MoveOnto(*hardware, hosts.size(), places);
  }
  if (kind == Ranks::kImagined && !(settings.topology.empty() && settings.node_map.empty())) {
    for (size_t host = 0; host < hosts.size(); ++host) hosts[host].crowded = overfull[host];
  }
  return Layout(places, std::move(hosts));
}

absl::StatusOr<std::vector<CpuList>> BindingsOn(const Hardware& hardware, int ranks) {
  if (ranks < 1) {
    return Error(Fault::kArgument, absl::StrCat("a job needs at least one rank, not ", ranks));
  }
  const absl::StatusOr<CpuList> allowed = AllowedCpus();
  if (!allowed.ok()) return allowed.status();
  std::vector<CpuList> cores = hardware.CoresAmong(*allowed);
  if (std::cmp_less(cores.size(), ranks)) return std::vector<CpuList>(ranks, *allowed);
  cores.resize(ranks);
  return cores;
}

}  // namespace

absl::StatusOr<std::string> SurveySelf(const Settings& settings) {
  absl::StatusOr<Locality> self = AskKernel();
  if (!self.ok()) return self.status();
  self->near_network = settings.topology.empty() && IsNearNetworkDevice(self->cpus, "/sys/class");
  return Encode(*self);
}

absl::StatusOr<std::string> SurveyHardware() {
  if (!Hardware::CanBeRead()) return CpuMap().Encode();
  const absl::StatusOr<Hardware> hardware = Hardware::OfThisMachine();
  if (!hardware.ok()) return hardware.status();
  return hardware->Map().Encode();
}

absl::StatusOr<Layout> LayOut(const Settings& settings, std::span<const std::string> surveys,
                              std::span<const std::string> hardware) {
  std::vector<Locality> ranks;
  for (const std::string& survey : surveys) {
    std::optional<Locality> rank = DecodeLocality(survey);
    if (!rank) {
      return Error(Fault::kMismatch,
                   absl::StrCat("cannot read where rank ", ranks.size(),
                                " runs; all ranks must use the same version of Tutti"));
    }
    ranks.push_back(*std::move(rank));
  }
  const auto map_of = [&](size_t first) {
    return hardware.empty() ? CpuMap() : CpuMap::Decode(hardware[first]);
  };
  return LayOutRanks(settings, ranks, map_of, Ranks::kReal);
}

absl::StatusOr<std::vector<CpuList>> LocalBindings(int ranks) {
  const absl::StatusOr<Hardware> hardware = Hardware::OfThisMachine();
  if (!hardware.ok()) return hardware.status();
  return BindingsOn(*hardware, ranks);
}

absl::StatusOr<Layout> LayOutLocally(const Settings& settings, int ranks) {
  const absl::StatusOr<Hardware> hardware = Hardware::OfThisMachine();
  if (!hardware.ok()) return hardware.status();
  const absl::StatusOr<std::vector<CpuList>> bindings = BindingsOn(*hardware, ranks);
  if (!bindings.ok()) return bindings.status();
  absl::StatusOr<Locality> rank = AskKernel();
  if (!rank.ok()) return rank.status();
  std::vector<Locality> all;
  for (const CpuList& binding : *bindings) {
    rank->cpus = binding;
    all.push_back(*rank);
  }
  return LayOutRanks(
      settings, all, [&](size_t /*first*/) { return hardware->Map(); }, Ranks::kImagined);
}

}  // namespace tutti::core
