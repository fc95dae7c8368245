#include "tools/site_check.h"

#include <algorithm>
#include <filesystem>
#include <thread>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "coll/ml/tuning/rule_file.h"
#include "coll/ml/tuning/shadows.h"
#include "diagnostics/profile/publisher.h"
#include "diagnostics/report/output_file.h"
#include "topo/hardware.h"

namespace tutti::core {
namespace {

using Permissions = std::filesystem::perms;

// A job makes the folder of its timeline, so what counts is the part that exists.
std::filesystem::path ExistingPartOf(const std::string& folder) {
  std::filesystem::path path = AbsolutePath(FillPlaceholders(folder));
  std::error_code error;
  while (path.has_relative_path() && !std::filesystem::exists(path, error))
    path = path.parent_path();
  return path;
}

absl::Status CheckTimelineFolder(const std::string& folder) {
  if (folder.empty()) return absl::OkStatus();
  const absl::Status status = CheckWritable(ExistingPartOf(folder) / "rank-0.json");
  return status.ok() ? status : Error(Fault::kSetting, "TUTTI_TRACE: " + MessageOf(status));
}

absl::Status CheckProgressCpu(std::optional<int> cpu) {
  bool usable = true;
  if (cpu) std::thread([&] { usable = *cpu < kMaxCpus && BindTo({*cpu}).ok(); }).join();
  if (usable) return absl::OkStatus();
  return Error(Fault::kSetting, absl::StrCat("TUTTI_PROGRESS_CPU=", *cpu, " is no CPU to be had"));
}

// The administrator may well have rights that the users lack.
void WarnIfClosed(const std::filesystem::path& path, Permissions needed, Findings& findings) {
  const auto lacks = [](const std::filesystem::path& part, Permissions wanted) {
    std::error_code error;
    const std::filesystem::file_status status = std::filesystem::status(part, error);
    return !error && (status.permissions() & wanted) != wanted;
  };
  bool closed = lacks(path, needed);
  for (std::filesystem::path part = AbsolutePath(path); part.has_relative_path();) {
    part = part.parent_path();
    closed |= lacks(part, Permissions::others_exec);
  }
  if (!closed) return;
  findings.warnings.push_back(
      absl::StrCat("warning: not every user may ",
                   needed == Permissions::others_read ? "read " : "write in ", path.string()));
}

void CheckForOtherJobs(const Settings& settings, Findings& findings) {
  const auto is_sites = [&](const char* name) { return settings.OriginOf(name) == Origin::kSite; };
  const Settings defaults = DefaultSettings();
  constexpr std::array<std::string_view, 5> kForOneJob = {"TUTTI_NODE_MAP", "TUTTI_RECORD",
                                                          "TUTTI_RECORD_PAYLOADS", "TUTTI_REPLAY",
                                                          "TUTTI_REPLAY_RANK"};
  for (const SettingSpec& spec : SettingSpecs()) {
    if (is_sites(spec.name) && spec.print(settings) != spec.print(defaults) &&
        std::ranges::count(kForOneJob, spec.name) != 0) {
      findings.warnings.push_back(
          absl::StrCat("warning: ", spec.name, " suits one job, and not a site's file"));
    }
  }
  WarnIfClosed(settings.site_file, Permissions::others_read, findings);
  if (is_sites("TUTTI_TUNING") && !settings.tuning.empty()) {
    WarnIfClosed(settings.tuning, Permissions::others_read, findings);
    if (!settings.tuning.starts_with('/'))
      findings.warnings.emplace_back("warning: TUTTI_TUNING is relative to each job's folder");
  }
  for (const auto& [name, path] : {std::pair{"TUTTI_PROFILE_JSON", settings.profile_json},
                                   {"TUTTI_PROFILE_HTML", settings.profile_html},
                                   {"TUTTI_TRACE", settings.trace + "/rank-0.json"}}) {
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    if (!is_sites(name) || !folder.is_absolute() || !folder.has_relative_path()) continue;
    WarnIfClosed(ExistingPartOf(folder), Permissions::others_write | Permissions::others_exec,
                 findings);
  }
}

}  // namespace

Findings CheckSettings(const LoadedSettings& loaded) {
  const Settings& settings = loaded.settings;
  Findings findings = {loaded.site.faults, loaded.warnings};
  std::ranges::copy(loaded.site.warnings, std::back_inserter(findings.warnings));
  const absl::StatusOr<std::vector<Rule>> tuning = ReadTuning(settings);
  if (tuning.ok())
    std::ranges::copy(ShadowWarnings(*tuning), std::back_inserter(findings.warnings));
  const absl::Status topology =
      settings.topology.empty() ? absl::OkStatus() : Hardware::Pretend(settings.topology).status();
  for (const absl::Status& status :
       {tuning.status(), topology, CheckProfileFiles(settings), CheckTimelineFolder(settings.trace),
        CheckProgressCpu(settings.progress_cpu)}) {
    if (!status.ok()) findings.faults.push_back(MessageOf(status));
  }
  if (!loaded.site.assignments.empty()) CheckForOtherJobs(settings, findings);
  return findings;
}

}  // namespace tutti::core
