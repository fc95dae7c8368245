#include "bench/tune.h"

#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bench/json.h"
#include "bench/output_file.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

int TuneMain(CommandLine& line) {
  std::string input;
  std::string output;
  line.AddText({"sweep", "FILE", "What `tutti bench --json` wrote; required."}, input);
  line.AddText({"-o,--output", "FILE", "Write the rules here, not to standard output."}, output);
  if (const std::optional<int> status = line.Parse()) return *status;
  if (input.empty()) return line.Refuse("name the JSON file of a sweep");
  if (!output.empty()) {
    if (IsSameFile(input, output)) return line.Refuse("the rules would overwrite the sweep");
    if (absl::Status status = CheckWritable(output); !status.ok()) return Fail(status);
  }

  const absl::StatusOr<Results> results = ReadJson(input);
  if (!results.ok()) return Fail(results.status());
  const absl::StatusOr<std::vector<Rule>> rules = DeriveRules(*results);
  if (!rules.ok()) return Fail(rules.status());
  const std::string text = FormatTuningFile(*results, *rules);
  if (output.empty()) {
    std::fputs(text.c_str(), stdout);
  } else if (absl::Status status = WriteFile(output, text); !status.ok()) {
    return Fail(status);
  }
  if (rules->empty())
    Notify("no variant beat the default by more than the noise, so there are no rules");
  return EXIT_SUCCESS;
}

}  // namespace

extern const Subcommand kTune = {
    .name = "tune",
    .summary = "Turn a sweep into rules for TUTTI_TUNING.",
    .examples =
        "  tutti bench --algorithm each --route each --json sweep.json\n"
        "  tutti tune sweep.json -o tuning.toml",
    .run = TuneMain,
};

}  // namespace tutti::core
