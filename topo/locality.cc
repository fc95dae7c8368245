#include "topo/locality.h"

#include "base/bytes.h"
#include "base/ranges.h"

namespace tutti::core {

std::string Encode(const Locality& locality) {
  const auto& [host_name, boot_id, network_namespace, near_network, cpus, quotas] = locality;
  return ByteWriter()
      .Put(host_name, boot_id, network_namespace, FormatRanges(cpus), quotas, near_network)
      .bytes();
}

std::optional<Locality> DecodeLocality(const std::string& bytes) {
  Locality locality;
  auto& [host_name, boot_id, network_namespace, near_network, cpus, quotas] = locality;
  std::string ranges;
  ByteReader(bytes).Get(host_name, boot_id, network_namespace, ranges, quotas, near_network);
  cpus = ParseRanges(ranges, kMaxCpus).value_or(CpuList());
  if (cpus.empty() || Encode(locality) != bytes) return std::nullopt;
  return locality;
}

}  // namespace tutti::core
