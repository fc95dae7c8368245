#include "topo/cpu_map.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/ranges.h"

namespace tutti::core {
namespace {

constexpr std::array kKindsOfParts = {&CpuMap::packages, &CpuMap::numa_nodes, &CpuMap::caches};

// Several NUMA nodes can be near one CPU. The one that serves the fewest CPUs is its own.
int32_t IndexAround(const std::vector<CpuList>& parts, const CpuList& binding) {
  const CpuList* nearest = nullptr;
  for (const CpuList& part : parts) {
    if (!std::ranges::binary_search(part, binding.front())) continue;
    if (nearest == nullptr || part.size() < nearest->size()) nearest = &part;
  }
  if (nearest == nullptr || !std::ranges::includes(*nearest, binding)) return Place::kSpread;
  return static_cast<int32_t>(nearest - parts.data());
}

}  // namespace

CpuMap CpuMap::Decode(const std::string& bytes) {
  CpuMap map;
  ByteReader reader(bytes);
  for (const auto parts : kKindsOfParts) {
    std::vector<std::string> lists;
    reader.Get(lists);
    for (const std::string& list : lists)
      (map.*parts).push_back(ParseRanges(list, kMaxCpus).value_or(CpuList()));
  }
  return map;
}

std::string CpuMap::Encode() const {
  ByteWriter writer;
  for (const auto parts : kKindsOfParts) {
    std::vector<std::string> lists;
    for (const CpuList& part : this->*parts) lists.push_back(FormatRanges(part));
    writer.Put(lists);
  }
  return writer.bytes();
}

Place CpuMap::PlaceOf(const CpuList& binding) const {
  return {.package = IndexAround(packages, binding),
          .numa = IndexAround(numa_nodes, binding),
          .cache = IndexAround(caches, binding)};
}

}  // namespace tutti::core
