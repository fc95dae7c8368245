#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "absl/strings/str_format.h"
#include "base/error.h"
#include "base/site_file.h"
#include "tools/site_check.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

std::string Bold(const std::string& text) {
  const char* terminal = std::getenv("TERM");
  const bool plain = isatty(STDOUT_FILENO) == 0 || std::getenv("NO_COLOR") != nullptr ||
                     terminal == nullptr || std::string_view(terminal) == "dumb";
  return plain ? text : "\033[1m" + text + "\033[0m";
}

void Print(const SettingSpec& spec, const Settings& settings) {
  const char* default_text = *spec.default_text == '\0' ? "unset" : spec.default_text;
  absl::PrintF("%s\n    %s\n    Takes %s. Default: %s.%s\n",
               Bold(spec.name + ("=" + spec.print(settings))), spec.meaning, spec.allowed,
               default_text, spec.ranks_must_agree ? " All ranks must agree." : "");
}

int ConfigMain(CommandLine& line) {
  if (const std::optional<int> status = line.Parse()) return *status;
  const absl::StatusOr<LoadedSettings> loaded = ReadSettings();
  if (!loaded.ok()) return Fail(loaded.status());
  for (const SettingSpec& spec : SettingSpecs()) Print(spec, loaded->settings);
  std::fflush(stdout);  // So that what is wrong comes last.
  const Findings findings = CheckSettings(*loaded);
  std::ranges::for_each(findings.warnings, Notify);
  std::ranges::for_each(findings.faults, Notify);
  return findings.faults.empty() ? EXIT_SUCCESS : kExitUsage;
}

}  // namespace

extern const Subcommand kConfig = {
    .name = "config",
    .summary = "List every setting, and check them and the site's file.",
    .examples =
        "  tutti config\n"
        "  TUTTI_SITE_FILE=new.conf tutti config >/dev/null\n"
        "  TUTTI_WATCHDOG=30 tutti config | grep ^TUTTI_",
    .run = ConfigMain,
};

}  // namespace tutti::core
