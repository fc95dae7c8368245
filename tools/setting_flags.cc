#include "tools/setting_flags.h"

#include <cstdlib>

#include "base/error.h"
#include "base/site_file.h"
#include "diagnostics/report/output_file.h"

namespace tutti::core {

void SettingFlags::AddTo(CommandLine& line) {
  line.AddFlag("--profile", "At the end, print where the time in collectives went.", profile);
  line.AddText({"--profile-json", "FILE", "Also write that as JSON."}, profile_json);
  line.AddText({"--profile-html", "FILE", "Also write that as a page with plots."}, profile_html);
  line.AddFlag("--check", "Compare each collective's arguments across the ranks.", check);
  line.AddText({"--record", "DIR", "Log what timing decides in this run."}, record);
  line.AddFlag("--payloads", "With --record: also log the data that each rank receives.", payloads);
  line.AddText({"--replay", "DIR", "Force the outcomes that were logged there."}, replay);
  line.AddNumber({"--rank", "R", "With --replay: run this rank alone, from its payloads."}, rank,
                 0);
}

// Paths are made absolute, since the program may change its working folder before it starts Tutti.
absl::StatusOr<Settings> SettingFlags::Export() const {
  if (compare) setenv("TUTTI_COMPARE", "on", 1);
  if (profile) setenv("TUTTI_PROFILE", "on", 1);
  if (!profile_json.empty()) setenv("TUTTI_PROFILE_JSON", AbsolutePath(profile_json).c_str(), 1);
  if (!profile_html.empty()) setenv("TUTTI_PROFILE_HTML", AbsolutePath(profile_html).c_str(), 1);
  if (shared_heap) setenv("TUTTI_SHARED_HEAP", "on", 1);
  if (check) setenv("TUTTI_CHECK", "on", 1);
  if (!record.empty()) setenv("TUTTI_RECORD", AbsolutePath(record).c_str(), 1);
  if (payloads) setenv("TUTTI_RECORD_PAYLOADS", "on", 1);
  if (!replay.empty()) setenv("TUTTI_REPLAY", AbsolutePath(replay).c_str(), 1);
  if (rank) setenv("TUTTI_REPLAY_RANK", std::to_string(*rank).c_str(), 1);

  // The site's faults are left to the ranks, which get round them together.
  const absl::StatusOr<LoadedSettings> loaded = ReadSettings();
  if (!loaded.ok()) return loaded.status();
  const Settings& settings = loaded->settings;
  if (payloads && settings.record.empty()) {
    return Error(Fault::kArgument, "--payloads needs --record DIR");
  }
  if (rank && settings.replay.empty()) return Error(Fault::kArgument, "--rank needs --replay DIR");
  if (settings.record.empty() || settings.replay.empty()) return settings;
  const absl::Status both =
      Blame(Error(Fault::kSetting,
                  "give only one of --record (TUTTI_RECORD) and --replay (TUTTI_REPLAY)"),
            settings, {"TUTTI_RECORD", "TUTTI_REPLAY"});
  if (FaultOf(both) != Fault::kSite) return both;
  return settings;
}

}  // namespace tutti::core
