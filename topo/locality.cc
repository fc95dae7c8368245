// The encoding is a series of texts, each ended by a zero byte: the fields below, two more for each
// quota, and the format's name.
#include "topo/locality.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/ranges.h"

namespace tutti::core {
namespace {

enum Field : uint8_t {
  kHostName,
  kBootId,
  kNamespace,
  kPackage,
  kNuma,
  kCache,
  kNearNetwork,
  kCpus,
  kQuotas
};
constexpr const char* kFormat = "survey 3";

bool ParseIndex(const std::string& text, int32_t& index) {
  return absl::SimpleAtoi(text, &index) && index >= Place::kSpread;
}

}  // namespace

std::string Encode(const Locality& locality) {
  std::string bytes;
  const auto add = [&](const std::string& field) { bytes.append(field).push_back('\0'); };
  add(locality.host_name);
  add(locality.boot_id);
  add(locality.network_namespace);
  add(std::to_string(locality.place.package));
  add(std::to_string(locality.place.numa));
  add(std::to_string(locality.place.cache));
  add(locality.place.near_network ? "near" : "");
  add(FormatRanges(locality.cpus));
  for (const CpuQuota& quota : locality.quotas) {
    add(std::to_string(quota.group));
    add(std::to_string(quota.cpus));
  }
  return bytes + kFormat;
}

std::optional<Locality> DecodeLocality(const std::string& bytes) {
  const std::vector<std::string> fields = absl::StrSplit(bytes, '\0');
  if (fields.size() <= kQuotas || (fields.size() - kQuotas) % 2 != 1 || fields.back() != kFormat) {
    return std::nullopt;
  }
  Locality locality{fields[kHostName], fields[kBootId], fields[kNamespace]};
  std::optional<CpuList> cpus = ParseRanges(fields[kCpus], kMaxCpus);
  if (!cpus || !ParseIndex(fields[kPackage], locality.place.package) ||
      !ParseIndex(fields[kNuma], locality.place.numa) ||
      !ParseIndex(fields[kCache], locality.place.cache)) {
    return std::nullopt;
  }
  locality.place.near_network = !fields[kNearNetwork].empty();
  locality.cpus = *std::move(cpus);
  for (size_t field = kQuotas; field + 1 < fields.size(); field += 2) {
    CpuQuota& quota = locality.quotas.emplace_back();
    if (!absl::SimpleAtoi(fields[field], &quota.group) ||
        !absl::SimpleAtoi(fields[field + 1], &quota.cpus)) {
      return std::nullopt;
    }
  }
  return locality;
}

}  // namespace tutti::core
