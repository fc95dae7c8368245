#include "topo/crowding.h"

#include <algorithm>
#include <map>
#include <string>

namespace tutti::core {
namespace {

// Gives each rank a CPU of its own, moving earlier ranks aside where that makes room.
class Seating {
 public:
  bool Seat(const CpuList& binding) {
    owners_.resize(std::max<size_t>(owners_.size(), binding.back() + 1));
    tried_.assign(owners_.size(), false);
    return Claim(binding);
  }

 private:
  bool Claim(const CpuList& binding) {
    auto seat = std::ranges::find_if(binding, [&](int cpu) { return owners_[cpu] == nullptr; });
    if (seat == binding.end()) {
      seat = std::ranges::find_if(binding, [&](int cpu) { return Vacate(cpu); });
    }
    if (seat == binding.end()) return false;
    owners_[*seat] = &binding;
    return true;
  }

  bool Vacate(int cpu) {
    if (tried_[cpu]) return false;
    tried_[cpu] = true;
    return Claim(*owners_[cpu]);
  }

  std::vector<const CpuList*> owners_;  // By CPU.
  std::vector<bool> tried_;
};

struct Machine {
  void Add(const Locality& rank) {
    crowded = crowded || !seating.Seat(rank.cpus);
    for (const CpuQuota& quota : rank.quotas) crowded |= ++ranks_by_group[quota.group] > quota.cpus;
  }

  Seating seating;
  std::map<uint64_t, uint64_t> ranks_by_group;
  bool crowded = false;
};

const std::string& MachineOf(const Locality& rank) {
  return rank.boot_id.empty() ? rank.host_name : rank.boot_id;
}

}  // namespace

std::vector<bool> FindCrowded(std::span<const Locality> ranks) {
  std::map<std::string, Machine> machines;
  for (const Locality& rank : ranks) machines[MachineOf(rank)].Add(rank);
  std::vector<bool> crowded;
  for (const Locality& rank : ranks) crowded.push_back(machines[MachineOf(rank)].crowded);
  return crowded;
}

}  // namespace tutti::core
