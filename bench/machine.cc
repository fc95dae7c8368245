#include "bench/machine.h"

#include <sys/utsname.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/read_file.h"

namespace tutti::core {
namespace {

// Not every architecture names its model.
std::string ProcessorModel(const char* otherwise) {
  const std::string facts = ReadSmallFile("/proc/cpuinfo").value_or("");
  for (const absl::string_view line : absl::StrSplit(facts, '\n')) {
    if (absl::StartsWith(line, "model name")) {
      return std::string(absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
    }
  }
  return otherwise;
}

}  // namespace

Machine DescribeMachine(const Settings& settings, const Layout& layout) {
  utsname system{};
  uname(&system);
  Machine machine = {
      .processor = ProcessorModel(system.machine),
      .system = absl::StrCat(system.sysname, " ", system.release, " ", system.machine),
      .host_names = layout.HostNames(),
      .places = layout.Places()};
  const Settings defaults = DefaultSettings();
  for (const SettingSpec& spec : SettingSpecs()) {
    const std::string value = spec.print(settings);
    if (value != spec.print(defaults)) machine.settings.push_back(spec.name + ("=" + value));
  }
  return machine;
}

}  // namespace tutti::core
