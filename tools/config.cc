#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "absl/strings/str_format.h"
#include "base/error.h"
#include "base/settings.h"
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
  std::vector<std::string> warnings;
  const absl::StatusOr<Settings> settings = LoadSettings(&warnings);
  for (const std::string& warning : warnings) Notify(warning);
  if (!settings.ok()) return Fail(settings.status());
  for (const SettingSpec& spec : SettingSpecs()) Print(spec, *settings);
  return EXIT_SUCCESS;
}

}  // namespace

extern const Subcommand kConfig = {
    .name = "config",
    .summary = "List every setting with its value, meaning and default.",
    .examples =
        "  tutti config\n"
        "  TUTTI_WATCHDOG=30 tutti config | grep ^TUTTI_",
    .run = ConfigMain,
};

}  // namespace tutti::core
