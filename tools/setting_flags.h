// The flags of `tutti run` and `tutti exec` that stand for TUTTI_ settings.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "tools/command_line.h"

namespace tutti::core {

struct SettingFlags {
  // Declares all but --shared-heap and --compare, which are for MPI programs alone.
  void AddTo(CommandLine& line);

  // Puts the flags in the environment for the program, and checks the settings that result.
  absl::StatusOr<Settings> Export() const;

  bool shared_heap = false;
  bool compare = false;
  bool profile = false;
  std::string profile_json;
  std::string profile_html;
  bool check = false;
  std::string record;
  bool payloads = false;
  std::string replay;
  std::optional<int> rank;
};

}  // namespace tutti::core
