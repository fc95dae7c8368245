// The file in which a site gives its defaults for the settings. A fault in those is no user's, so
// it must not end a job.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/settings.h"

namespace tutti::core {

struct SiteFile {
  std::vector<std::string> assignments;  // NAME=VALUE, of the valid lines.
  std::vector<std::string> faults;
  std::vector<std::string> warnings;  // About names that are no settings.
};

SiteFile ReadSiteFile(const std::string& path);

struct LoadedSettings {
  // The first fault of the site's file, or OK.
  absl::Status SiteStatus() const;

  Settings settings;
  SiteFile site;
  std::vector<std::string> warnings;  // About the environment.
};

enum class SiteDefaults : uint8_t { kRead, kIgnore };

// The settings of this process: its environment's, and below those the site's valid ones. Fails
// only for the environment.
absl::StatusOr<LoadedSettings> ReadSettings(SiteDefaults defaults = SiteDefaults::kRead);

// The same, but fails for the site's file too.
absl::StatusOr<Settings> LoadSettings();

// `status` came of using the named settings. If it is a Fault::kSetting, and the site gave some of
// them and the user none, it becomes a Fault::kSite.
absl::Status Blame(const absl::Status& status, const Settings& settings,
                   std::initializer_list<const char*> names);

}  // namespace tutti::core
