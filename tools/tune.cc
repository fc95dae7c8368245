#include "bench/tune.h"

#include <cstdio>
#include <cstdlib>
#include <variant>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bench/json.h"
#include "diagnostics/report/output_file.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

int TuneMain(CommandLine& line) {
  std::string input;
  std::string output;
  line.AddText(
      {"sweep", "FILE", "From `tutti bench --json`, or `tutti exec --compare --profile-json`."},
      input);
  line.AddText({"-o,--output", "FILE", "Write the rules here, not to standard output."}, output);
  if (const std::optional<int> status = line.Parse()) return *status;
  if (input.empty()) return line.Refuse("name the JSON file of a sweep or a comparison");
  if (!output.empty()) {
    if (IsSameFile(input, output)) return line.Refuse("the rules would overwrite the sweep");
    if (absl::Status status = CheckWritable(output); !status.ok()) return Fail(status);
  }

  const absl::StatusOr<std::variant<Results, Profile>> source = ReadSweepOrProfile(input);
  if (!source.ok()) return Fail(source.status());
  const absl::StatusOr<std::vector<Rule>> rules =
      std::visit([](const auto& one) { return DeriveRules(one); }, *source);
  if (!rules.ok()) return Fail(rules.status());
  const std::string text =
      std::visit([&](const auto& one) { return FormatTuningFile(one, *rules); }, *source);
  if (output.empty()) {
    std::fputs(text.c_str(), stdout);
  } else if (absl::Status status = WriteFile(output, text); !status.ok()) {
    return Fail(status);
  }
  if (rules->empty())
    Notify("nothing beat the default by more than the noise, so there are no rules");
  return EXIT_SUCCESS;
}

}  // namespace

extern const Subcommand kTune = {
    .name = "tune",
    .summary = "Turn a sweep or a comparison into rules for TUTTI_TUNING.",
    .examples =
        "  tutti bench --algorithm each --route each --json sweep.json\n"
        "  tutti tune sweep.json -o tuning.toml",
    .run = TuneMain,
};

}  // namespace tutti::core
