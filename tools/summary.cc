#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "diagnostics/profile/overview.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/report/output_file.h"
#include "tools/json_files.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

int SummaryMain(CommandLine& line) {
  std::vector<std::string> inputs;
  std::string page;
  line.AddWords({"files", "PATH...", "Files from --profile-json, or folders of them."}, inputs);
  line.AddText({"--html", "FILE", "Also write a page with plots."}, page);
  if (const std::optional<int> status = line.Parse()) return *status;
  if (inputs.empty()) return line.Refuse("name a folder of profiles or comparisons");
  const absl::StatusOr<std::vector<std::string>> files = ListJsonFiles(inputs, page);
  if (!files.ok()) return Fail(files.status());

  // One job's broken file must not hide all others.
  Overview overview;
  for (const std::string& file : *files) {
    const absl::StatusOr<Profile> profile = ReadProfile(file);
    profile.ok() ? overview.Add(*profile) : Notify("leaving out " + MessageOf(profile.status()));
  }
  if (overview.runs() == 0) return Fail(Error(Fault::kArgument, "there is no profile to sum up"));
  std::fputs(overview.Text().c_str(), stdout);
  const absl::Status status = page.empty() ? absl::OkStatus() : WriteFile(page, overview.Html());
  return status.ok() ? EXIT_SUCCESS : Fail(status);
}

}  // namespace

extern const Subcommand kSummary = {
    .name = "summary",
    .summary = "Sum up the profiles and comparisons of many jobs.",
    .examples = "  tutti summary /var/log/tutti --html summary.html",
    .run = SummaryMain,
};

}  // namespace tutti::core
