#include "tools/setting_flags.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace tutti::core {
namespace {

// The program may change its working folder before it starts Tutti.
std::string Absolute(const std::string& folder) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::absolute(folder, error);
  return error ? folder : path.string();
}

}  // namespace

void SettingFlags::AddTo(CommandLine& line) {
  line.AddFlag("--check", "Compare each collective's arguments across the ranks.", check);
  line.AddText({"--record", "DIR", "Log what timing decides in this run."}, record);
  line.AddFlag("--payloads", "With --record: also log the data that each rank receives.", payloads);
  line.AddText({"--replay", "DIR", "Force the outcomes that were logged there."}, replay);
  line.AddNumber({"--rank", "R", "With --replay: run this rank alone, from its payloads."}, rank,
                 0);
}

absl::StatusOr<Settings> SettingFlags::Export() const {
  if (shared_heap) setenv("TUTTI_SHARED_HEAP", "on", 1);
  if (check) setenv("TUTTI_CHECK", "on", 1);
  if (!record.empty()) setenv("TUTTI_RECORD", Absolute(record).c_str(), 1);
  if (payloads) setenv("TUTTI_RECORD_PAYLOADS", "on", 1);
  if (!replay.empty()) setenv("TUTTI_REPLAY", Absolute(replay).c_str(), 1);
  if (rank) setenv("TUTTI_REPLAY_RANK", std::to_string(*rank).c_str(), 1);

  absl::StatusOr<Settings> settings = ParseSettings(TuttiEnvironment());
  if (!settings.ok()) return settings;
  if (payloads && settings->record.empty()) {
    return Error(Fault::kArgument, "--payloads needs --record DIR");
  }
  if (rank && settings->replay.empty()) return Error(Fault::kArgument, "--rank needs --replay DIR");
  if (!settings->record.empty() && !settings->replay.empty()) {
    return Error(Fault::kArgument,
                 "give only one of --record (TUTTI_RECORD) and --replay (TUTTI_REPLAY)");
  }
  return settings;
}

}  // namespace tutti::core
