// The TUTTI_ environment variables. One table drives parsing, `tutti config` and the docs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tutti::core {

enum class Toggle : uint8_t { kAuto, kOn, kOff };

enum class Network : uint8_t { kAuto, kUcx, kMpi };

const char* NameOf(Network network);  // "auto", "ucx", "mpi"

// Where a value came from. Each overrides those before it.
enum class Origin : uint8_t { kBuiltIn, kSite, kUser };

// The defaults stand in the table alone: start from DefaultSettings() or ParseSettings().
struct Settings {
  Origin OriginOf(const std::string& name) const;

  bool enable;
  std::vector<std::string> programs;
  std::vector<std::string> skip_programs;
  Toggle quiet;
  std::string site_file;
  std::string topology;
  std::vector<int> node_map;
  bool single_copy;
  Network network;
  Toggle rdma;
  std::string tuning;
  bool reproducible;
  bool progress_thread;
  std::optional<int> progress_cpu;
  bool shared_heap;
  bool allow_gpu;
  bool replace_gloo;
  bool stats;
  bool profile;
  std::string profile_json;
  std::string profile_html;
  bool compare;
  bool check;
  double watchdog_seconds;
  bool watchdog_abort;
  double link_timeout_seconds;
  std::string trace;
  std::string record;
  bool record_payloads;
  std::string replay;
  std::optional<int> replay_rank;
  std::map<std::string, Origin> origins;  // By name; see base/site_file.h.
};

struct SettingSpec {
  const char* name;
  const char* default_text;
  const char* allowed;
  const char* meaning;
  bool ranks_must_agree;
  bool (*parse)(const std::string& text, Settings& into);
  std::string (*print)(const Settings&);
};

std::span<const SettingSpec> SettingSpecs();

Settings DefaultSettings();

// `environment` holds NAME=VALUE strings. The last one for a name counts, and an empty
// value means the built-in default.
absl::StatusOr<Settings> ParseSettings(std::span<const std::string> environment);

// One warning for each TUTTI_ variable that is no setting.
std::vector<std::string> UnknownSettingWarnings(std::span<const std::string> environment);

}  // namespace tutti::core
