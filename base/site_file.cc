#include "base/site_file.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/read_file.h"
#include "base/site_syntax.h"
#include "base/tcp.h"

namespace tutti::core {
namespace {

absl::StatusOr<std::string> AssignmentIn(const SiteLine& line) {
  if (line.fault != nullptr) return Error(Fault::kSetting, line.fault);
  const std::string name = absl::AsciiStrToUpper(std::string(line.name));
  if (name == "TUTTI_SITE_FILE") return Error(Fault::kSetting, "a site's file cannot name another");
  std::string assignment = name + "=" + std::string(line.value);
  if (absl::Status status = ParseSettings({&assignment, 1}).status(); !status.ok()) return status;
  return assignment;
}

// Hosts may differ in their files and in what they have mounted.
absl::Status SiteFault(const std::string& message) {
  return Error(Fault::kSite,
               absl::StrCat(message, " (a fault in the site's settings on ", HostName(), ")"));
}

std::vector<std::string> OwnVariables() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with("TUTTI_")) variables.emplace_back(*entry);
  }
  return variables;
}

bool AsksForOutput(const Settings& own) {
  return own.stats || own.profile || own.compare || own.check || !own.trace.empty() ||
         !own.record.empty() || !own.replay.empty();
}

}  // namespace

SiteFile ReadSiteFile(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadSmallFile(path);
  if (!text.ok()) return {.faults = {"TUTTI_SITE_FILE: " + MessageOf(text.status())}};
  SiteFile file;
  ForEachSiteLine(*text, [&](int number, const SiteLine& line) {
    const std::string place = absl::StrCat(path, ":", number, ": ");
    const absl::StatusOr<std::string> assignment = AssignmentIn(line);
    if (!assignment.ok()) return file.faults.push_back(place + MessageOf(assignment.status()));
    file.assignments.push_back(*assignment);
    for (const std::string& warning : UnknownSettingWarnings({&*assignment, 1}))
      file.warnings.push_back(place + warning);
  });
  return file;
}

absl::Status LoadedSettings::SiteStatus() const {
  return site.faults.empty() ? absl::OkStatus() : SiteFault(site.faults.front());
}

absl::StatusOr<LoadedSettings> ReadSettings(SiteDefaults defaults) {
  const std::vector<std::string> variables = OwnVariables();
  const absl::StatusOr<Settings> own = ParseSettings(variables);
  if (!own.ok()) return own.status();
  LoadedSettings loaded = {.warnings = UnknownSettingWarnings(variables)};
  const bool has_file = own->site_file != kDefaultSiteFile || access(kDefaultSiteFile, F_OK) == 0;
  if (has_file && defaults == SiteDefaults::kRead) loaded.site = ReadSiteFile(own->site_file);

  std::vector<std::string> all = loaded.site.assignments;
  // Whoever asks for a report has to learn why there is none.
  if (AsksForOutput(*own)) all.emplace_back("TUTTI_QUIET=off");
  all.insert(all.end(), variables.begin(), variables.end());
  loaded.settings = *ParseSettings(all);
  const auto name_in = [](const std::string& text) { return text.substr(0, text.find('=')); };
  for (const std::string& line : loaded.site.assignments)
    loaded.settings.origins[name_in(line)] = Origin::kSite;
  for (const std::string& variable : variables)
    loaded.settings.origins[name_in(variable)] = Origin::kUser;
  return loaded;
}

absl::StatusOr<Settings> LoadSettings() {
  const absl::StatusOr<LoadedSettings> loaded = ReadSettings();
  if (!loaded.ok()) return loaded.status();
  if (absl::Status status = loaded->SiteStatus(); !status.ok()) return status;
  return loaded->settings;
}

absl::Status Blame(const absl::Status& status, const Settings& settings,
                   std::initializer_list<const char*> names) {
  if (FaultOf(status) != Fault::kSetting) return status;
  Origin nearest = Origin::kBuiltIn;
  for (const char* name : names) nearest = std::max(nearest, settings.OriginOf(name));
  return nearest == Origin::kSite ? SiteFault(MessageOf(status)) : status;
}

}  // namespace tutti::core
