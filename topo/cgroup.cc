#include "topo/cgroup.h"

#include <sys/stat.h>

#include <algorithm>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/hash.h"
#include "base/read_file.h"

namespace tutti::core {
namespace {

using Words = std::vector<std::string>;

std::string TextOf(const std::string& path) { return ReadSmallFile(path).value_or(""); }

Words Split(const std::string& text, const char* separators) {
  return absl::StrSplit(text, absl::ByAnyChar(separators), absl::SkipEmpty());
}

bool ListsCpu(const std::string& controllers) {
  return absl::StrContains("," + controllers + ",", ",cpu,");
}

// Lines of /proc/PID/cgroup read "ID:CONTROLLERS:PATH". Version 2 names no controllers.
std::optional<std::string> GroupPath(const Words& memberships, bool version2) {
  for (const std::string& line : memberships) {
    const Words fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    if (version2 ? fields[1].empty() : ListsCpu(fields[1])) return fields[2];
  }
  return std::nullopt;
}

// Without a limit, the quota reads "max" or "-1".
std::optional<CpuQuota> QuotaOf(const std::string& folder, bool version2) {
  const Words words = Split(
      version2 ? TextOf(folder + "/cpu.max")
               : TextOf(folder + "/cpu.cfs_quota_us") + " " + TextOf(folder + "/cpu.cfs_period_us"),
      " \n");
  uint64_t quota = 0;
  uint64_t period = 0;
  struct stat about{};
  if (words.size() != 2 || !absl::SimpleAtoi(words[0], &quota) ||
      !absl::SimpleAtoi(words[1], &period) || period == 0 || stat(folder.c_str(), &about) != 0) {
    return std::nullopt;
  }
  return CpuQuota{HashCombine(about.st_dev, about.st_ino), quota / period};
}

// Lines of /proc/PID/mountinfo read "ID PARENT DEVICE ROOT MOUNT_POINT ... TYPE SOURCE OPTIONS".
void AddQuotasOfMount(const Words& mount, const Words& memberships, std::vector<CpuQuota>& quotas) {
  if (mount.size() < 10) return;
  const std::string& type = mount[mount.size() - 3];
  const bool version2 = type == "cgroup2";
  if (!version2 && !(type == "cgroup" && ListsCpu(mount.back()))) return;

  // A container sees only the part of the hierarchy below the mount's root.
  const std::string root = mount[3] == "/" ? "" : mount[3];
  const std::optional<std::string> path = GroupPath(memberships, version2);
  if (!path || !absl::StartsWith(*path + "/", root + "/")) return;
  Words steps = Split(path->substr(root.size()), "/");
  steps.insert(steps.begin(), mount[4]);

  std::string folder;
  for (const std::string& step : steps) {
    folder += step + "/";
    const std::optional<CpuQuota> quota = QuotaOf(folder, version2);
    // A hierarchy can be mounted more than once.
    if (quota && std::ranges::count(quotas, quota->group, &CpuQuota::group) == 0) {
      quotas.push_back(*quota);
    }
  }
}

}  // namespace

std::vector<CpuQuota> ReadCpuQuotas(const std::string& process) {
  const Words memberships = Split(TextOf(process + "/cgroup"), "\n");
  std::vector<CpuQuota> quotas;
  for (const std::string& line : Split(TextOf(process + "/mountinfo"), "\n")) {
    AddQuotasOfMount(Split(line, " "), memberships, quotas);
  }
  return quotas;
}

}  // namespace tutti::core
