// The input's lines are the values of the settings, in the table's order. What is accepted must
// print as something that is accepted again.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/settings.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace core = tutti::core;
  const std::vector<std::string> lines = absl::StrSplit(std::string(data, data + size), '\n');
  core::UnknownSettingWarnings(lines);
  const std::span<const core::SettingSpec> specs = core::SettingSpecs();
  std::vector<std::string> environment;
  for (size_t i = 0; i < lines.size() && i < specs.size(); ++i) {
    environment.push_back(absl::StrCat(specs[i].name, "=", lines[i]));
  }
  const absl::StatusOr<core::Settings> settings = core::ParseSettings(environment);
  if (!settings.ok()) return 0;
  environment.clear();
  for (const core::SettingSpec& spec : specs) {
    environment.push_back(absl::StrCat(spec.name, "=", spec.print(*settings)));
  }
  if (!core::ParseSettings(environment).ok()) std::abort();
  return 0;
}
