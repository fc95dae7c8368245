#include "bench/tune.h"

#include <cstdio>
#include <cstdlib>
#include <variant>

#include "base/error.h"
#include "bench/json.h"
#include "diagnostics/report/columns.h"
#include "diagnostics/report/output_file.h"
#include "tools/json_files.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

int TuneMain(CommandLine& line) {
  std::vector<std::string> inputs;
  std::string output;
  line.AddWords({"files", "PATH...",
                 "From `tutti bench --json` or `tutti exec --compare --profile-json`, or folders."},
                inputs);
  line.AddText({"-o,--output", "FILE", "Write the rules here, not to standard output."}, output);
  if (const std::optional<int> status = line.Parse()) return *status;
  if (inputs.empty()) return line.Refuse("name the JSON file of a sweep or a comparison");
  const absl::StatusOr<std::vector<std::string>> files = ListJsonFiles(inputs, output);
  if (!files.ok()) return Fail(files.status());

  Tuner tuner;
  size_t unfit = 0;
  for (const std::string& file : *files) {
    const absl::StatusOr<std::variant<Results, Profile>> source = ReadSweepOrProfile(file);
    absl::Status status = source.status();
    if (source.ok()) status = std::visit([&](const auto& one) { return tuner.Add(one); }, *source);
    if (status.ok()) continue;
    if (files->size() == 1) return Fail(status);
    Notify("leaving out " + (source.ok() ? file + ": " : "") + MessageOf(status));
    ++unfit;
  }
  if (unfit == files->size()) return Fail(Error(Fault::kArgument, "no file is of use for tuning"));
  const std::vector<Rule> rules = tuner.Rules();
  const std::string text = tuner.Format(rules);
  if (output.empty()) {
    std::fputs(text.c_str(), stdout);
  } else if (absl::Status status = WriteFile(output, text); !status.ok()) {
    return Fail(status);
  }
  if (tuner.doubted() > 0) {
    Notify("no rule for " + Counted(tuner.doubted(), "kind") +
           " of call that took longer on Tutti, since no elapsed time shows that loss: a wait may "
           "only have moved. Compare a longer run, or sweep them with `tutti bench --like`");
  } else if (rules.empty()) {
    Notify("nothing beat the default by more than the noise, so there are no rules");
  }
  return EXIT_SUCCESS;
}

}  // namespace

extern const Subcommand kTune = {
    .name = "tune",
    .summary = "Turn sweeps and comparisons into rules for TUTTI_TUNING.",
    .examples =
        "  tutti bench --algorithm each --route each --json sweep.json\n"
        "  tutti tune sweep.json -o tuning.toml",
    .run = TuneMain,
};

}  // namespace tutti::core
