#include "bootstrap/load_tuning.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/hash.h"
#include "coll/ml/tuning/rule_file.h"

namespace tutti::core {
namespace {

// Empty if there are no rules. Comments, spelling and the file's name do not count.
absl::StatusOr<std::string> Fingerprint(const absl::StatusOr<std::vector<Rule>>& rules) {
  if (!rules.ok()) return rules.status();
  std::string text;
  for (const Rule& rule : *rules) text += FormatRule(rule);
  return text.empty() ? text : absl::StrCat(absl::Hex(HashText(text)));
}

std::string DescribeDifference(const std::vector<std::string>& prints, size_t rank) {
  if (prints[0].empty()) return absl::StrCat("rank ", rank, " has rules and rank 0 has none");
  if (prints[rank].empty()) return absl::StrCat("rank 0 has rules and rank ", rank, " has none");
  return absl::StrCat("the files of ranks 0 and ", rank, " differ");
}

}  // namespace

absl::Status LoadTuning(Engine& engine, OutOfBand& out_of_band) {
  absl::StatusOr<std::vector<Rule>> rules = ReadTuning(engine.settings());
  const auto prints = out_of_band.AllgatherOrFail(Fingerprint(rules));
  if (!prints.ok()) return prints.status();
  for (size_t rank = 1; rank < prints->size(); ++rank) {
    if ((*prints)[rank] == prints->front()) continue;
    return Error(Fault::kSetting, "TUTTI_TUNING must give all ranks the same rules, but " +
                                      DescribeDifference(*prints, rank));
  }
  engine.collectives().SetTuning(*std::move(rules));
  return absl::OkStatus();
}

}  // namespace tutti::core
