// A machine's cores, caches, NUMA nodes and packages, as hwloc sees them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "topo/affinity.h"
#include "topo/cpu_map.h"
#include "topo/place.h"

struct hwloc_topology;

namespace tutti::core {

class Hardware {
 public:
  // False if the program has brought an hwloc of another ABI, which then gets Tutti's calls too.
  static bool CanBeRead();

  // All of it, whatever this process may use, so that every rank numbers its parts alike.
  static absl::StatusOr<Hardware> OfThisMachine();

  // `description` is an hwloc synthetic string or the path of an XML file.
  static absl::StatusOr<Hardware> Pretend(const std::string& description);

  CpuMap Map() const;

  // Neighbours in the hardware are neighbours in these lists.
  std::vector<Place> PlacesOfCpus() const;
  std::vector<CpuList> CoresAmong(const CpuList& cpus) const;

 private:
  struct Destroy {
    void operator()(hwloc_topology* topology) const;
  };

  static absl::StatusOr<Hardware> Unloaded();
  absl::Status LoadXml(const std::string& path);
  absl::Status LoadSynthetic(const std::string& description);

  std::unique_ptr<hwloc_topology, Destroy> topology_;
};

}  // namespace tutti::core
