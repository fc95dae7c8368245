#include "base/settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/site_syntax.h"

namespace tutti::core {
namespace {

constexpr char kPrefix[] = "TUTTI_";
constexpr double kMaxSeconds = 1e7;

bool Parse(const std::string& text, std::string& value) {
  value = text;
  return true;
}

bool Parse(const std::string& text, bool& value) {
  const std::optional<bool> on = ParseSwitch(text);
  value = on.value_or(false);
  return on.has_value();
}

bool Parse(const std::string& text, Toggle& value) {
  value = Toggle::kAuto;
  if (Spells(Trimmed(text), "auto")) return true;
  bool on = false;
  if (!Parse(text, on)) return false;
  value = on ? Toggle::kOn : Toggle::kOff;
  return true;
}

bool Parse(const std::string& text, Network& value) {
  for (const Network network : {Network::kAuto, Network::kUcx, Network::kMpi}) {
    value = network;
    if (Spells(Trimmed(text), NameOf(network))) return true;
  }
  return false;
}

bool Parse(const std::string& text, double& seconds) {
  return absl::SimpleAtod(text, &seconds) && seconds >= 0 && seconds <= kMaxSeconds;
}

bool ParseIndex(absl::string_view text, int& index) {
  return absl::SimpleAtoi(text, &index) && index >= 0;
}

bool Parse(const std::string& text, std::optional<int>& index) {
  return text.empty() || ParseIndex(text, index.emplace());
}

bool Parse(const std::string& text, std::vector<int>& indices) {
  if (text.empty()) return true;
  for (const absl::string_view word : absl::StrSplit(text, ',')) {
    if (!ParseIndex(word, indices.emplace_back())) return false;
  }
  return true;
}

bool Parse(const std::string& text, std::vector<std::string>& names) {
  names = absl::StrSplit(text, absl::ByAnyChar(",;: \t"), absl::SkipEmpty());
  return true;
}

std::string Print(const std::string& value) { return value; }
std::string Print(bool value) { return value ? "on" : "off"; }
std::string Print(Toggle value) {
  return value == Toggle::kAuto ? "auto" : Print(value == Toggle::kOn);
}
std::string Print(Network value) { return NameOf(value); }
std::string Print(double seconds) { return absl::StrCat(seconds); }
std::string Print(std::optional<int> index) { return index ? absl::StrCat(*index) : ""; }
std::string Print(const std::vector<int>& indices) { return absl::StrJoin(indices, ","); }
std::string Print(const std::vector<std::string>& names) { return absl::StrJoin(names, ","); }

enum Agreement : bool { kPerRank, kAgreed };

template <auto Member>
constexpr SettingSpec Spec(const char* name, const char* default_text, Agreement agreement,
                           const char* allowed, const char* meaning) {
  return {name,
          default_text,
          allowed,
          meaning,
          agreement == kAgreed,
          [](const std::string& text, Settings& into) { return Parse(text, into.*Member); },
          [](const Settings& settings) { return Print(settings.*Member); }};
}

constexpr char kOnOff[] = "on or off (also 1 or 0)";
constexpr char kPrograms[] = "names or paths, such as lmp,gmx_*,/opt/apps/*";
constexpr char kSeconds[] = "seconds, from 0 to 10000000";

constexpr std::array kSpecs = {
    Spec<&Settings::enable>(
        "TUTTI_ENABLE", "on", kPerRank, kOnOff,
        "Serve MPI programs; off leaves them to the native MPI. Give all ranks the same."),
    Spec<&Settings::programs>("TUTTI_PROGRAMS", "", kPerRank, kPrograms,
                              "Serve only these MPI programs; unset, all."),
    Spec<&Settings::skip_programs>("TUTTI_SKIP_PROGRAMS", "", kPerRank, kPrograms,
                                   "Leave these to the native MPI, even if they are listed above."),
    Spec<&Settings::quiet>("TUTTI_QUIET", "auto", kPerRank, "auto, on or off",
                           "Keep notices off the screen; auto, only those about programs that are "
                           "left out on purpose."),
    Spec<&Settings::site_file>("TUTTI_SITE_FILE", kDefaultSiteFile, kPerRank,
                               "a file of NAME=VALUE lines",
                               "The site's defaults for these settings."),
    Spec<&Settings::topology>("TUTTI_TOPOLOGY", "", kAgreed,
                              "an hwloc synthetic string or XML file",
                              "Pretend hardware for each host; its ranks lie on it in order."),
    Spec<&Settings::node_map>("TUTTI_NODE_MAP", "", kAgreed,
                              "a host number for each rank, such as 0,1,1,0",
                              "Pretend hosts, between which the ranks really use the network."),
    Spec<&Settings::single_copy>(
        "TUTTI_SINGLE_COPY", "on", kAgreed, kOnOff,
        "Let the kernel copy straight between processes, where a probe shows that it may."),
    Spec<&Settings::network>("TUTTI_NETWORK", "auto", kAgreed, "auto, ucx or mpi",
                             "What carries data between hosts; auto takes UCX, or the native MPI "
                             "where UCX cannot serve."),
    Spec<&Settings::rdma>("TUTTI_RDMA", "auto", kAgreed, "auto, on or off",
                          "Put and get for large messages between hosts; auto, if UCX has RDMA and "
                          "a registration cache."),
    Spec<&Settings::tuning>("TUTTI_TUNING", "", kPerRank, "a file, with equal rules on all ranks",
                            "Rules that choose hierarchy, algorithm, route and fragment size."),
    Spec<&Settings::reproducible>(
        "TUTTI_REPRODUCIBLE", "off", kAgreed, kOnOff,
        "Make a reduction's bits independent of placement, route and tuning."),
    Spec<&Settings::progress_thread>("TUTTI_PROGRESS_THREAD", "on", kPerRank, kOnOff,
                                     "Advance posted operations while the program is elsewhere."),
    Spec<&Settings::progress_cpu>("TUTTI_PROGRESS_CPU", "", kPerRank, "a CPU number",
                                  "Pin the progress thread; unset, it shares the rank's binding."),
    Spec<&Settings::shared_heap>("TUTTI_SHARED_HEAP", "off", kPerRank, kOnOff,
                                 "Put an MPI program's large malloc blocks in shared memory."),
    Spec<&Settings::allow_gpu>(
        "TUTTI_ALLOW_GPU", "off", kAgreed, kOnOff,
        "Serve an MPI program on a GPU machine; its collectives must get no device buffers."),
    Spec<&Settings::replace_gloo>(
        "TUTTI_REPLACE_GLOO", "off", kPerRank, kOnOff,
        "Serve the PyTorch groups that ask for Gloo. Give all ranks the same."),
    Spec<&Settings::stats>("TUTTI_STATS", "off", kPerRank, kOnOff,
                           "At MPI_Finalize, rank 0 prints who served each kind of call."),
    Spec<&Settings::profile>("TUTTI_PROFILE", "off", kAgreed, kOnOff,
                             "At the end, print where the time in collectives went."),
    Spec<&Settings::profile_json>(
        "TUTTI_PROFILE_JSON", "", kPerRank, "a file",
        "Rank 0 also writes the profile or the comparison there, as JSON."),
    Spec<&Settings::profile_html>("TUTTI_PROFILE_HTML", "", kPerRank, "a file",
                                  "The same, as a page with plots."),
    Spec<&Settings::compare>("TUTTI_COMPARE", "off", kAgreed, kOnOff,
                             "Give an MPI program's collectives to Tutti and to the native MPI in "
                             "turn, and print both times."),
    Spec<&Settings::check>("TUTTI_CHECK", "off", kAgreed, kOnOff,
                           "Compare each collective's arguments across the ranks."),
    Spec<&Settings::watchdog_seconds>("TUTTI_WATCHDOG", "300", kAgreed, kSeconds,
                                      "Report a collective, or a deadlock of MPI calls, that has "
                                      "lasted this long; 0 never does."),
    Spec<&Settings::watchdog_abort>("TUTTI_WATCHDOG_ABORT", "off", kAgreed, kOnOff,
                                    "End the job after the watchdog's report."),
    Spec<&Settings::link_timeout_seconds>(
        "TUTTI_LINK_TIMEOUT", "60", kPerRank, kSeconds,
        "Fail when another host has not answered for this long; 0 leaves it to UCX."),
    Spec<&Settings::trace>("TUTTI_TRACE", "", kPerRank, "a folder",
                           "Write a timeline for Perfetto there."),
    Spec<&Settings::record>("TUTTI_RECORD", "", kAgreed, "a folder",
                            "Log there what timing decides in this run."),
    Spec<&Settings::record_payloads>("TUTTI_RECORD_PAYLOADS", "off", kAgreed, kOnOff,
                                     "Also log the data that each rank receives."),
    Spec<&Settings::replay>("TUTTI_REPLAY", "", kAgreed, "a folder",
                            "Force the outcomes that were logged there."),
    Spec<&Settings::replay_rank>("TUTTI_REPLAY_RANK", "", kAgreed, "a rank",
                                 "Replay this rank alone, from a log with payloads."),
};

std::pair<std::string, std::string> SplitVariable(const std::string& variable) {
  return absl::StrSplit(variable, absl::MaxSplits('=', 1));
}

}  // namespace

const char* NameOf(Network network) {
  return std::array{"auto", "ucx", "mpi"}.at(static_cast<size_t>(network));
}

Origin Settings::OriginOf(const std::string& name) const {
  const auto found = origins.find(name);
  return found != origins.end() ? found->second : Origin::kBuiltIn;
}

std::span<const SettingSpec> SettingSpecs() { return kSpecs; }

Settings DefaultSettings() { return *ParseSettings({}); }

absl::StatusOr<Settings> ParseSettings(std::span<const std::string> environment) {
  Settings settings{};
  for (const SettingSpec& spec : kSpecs) {
    std::string text = spec.default_text;
    for (const std::string& variable : environment) {
      auto [name, value] = SplitVariable(variable);
      if (name == spec.name) text = value.empty() ? spec.default_text : value;
    }
    if (!spec.parse(text, settings)) {
      return Error(Fault::kSetting,
                   absl::StrCat(spec.name, "=", text, " is not valid; give ", spec.allowed));
    }
  }
  settings.profile |= !settings.profile_json.empty() || !settings.profile_html.empty();
  return settings;
}

std::vector<std::string> UnknownSettingWarnings(std::span<const std::string> environment) {
  std::vector<std::string> warnings;
  for (const std::string& variable : environment) {
    const std::string name = SplitVariable(variable).first;
    const auto has_name = [&](const SettingSpec& spec) { return name == spec.name; };
    if (name.starts_with(kPrefix) && std::ranges::none_of(kSpecs, has_name)) {
      warnings.push_back(
          absl::StrCat("warning: ", name, " is no setting and is ignored; see `tutti config`"));
    }
  }
  return warnings;
}

}  // namespace tutti::core
