#include "transport/out_of_band.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {

std::string EncodeOutcome(const absl::StatusOr<std::string>& outcome) {
  return static_cast<char>(FaultOf(outcome.status())) +
         (outcome.ok() ? *outcome : MessageOf(outcome.status()));
}

absl::StatusOr<std::string_view> DecodeOutcome(std::string_view bytes) {
  if (bytes.empty()) return Error(Fault::kSystem, "an exchange at start-up brought nothing");
  const auto fault = static_cast<Fault>(bytes[0]);
  if (fault != Fault::kNone) return Error(fault, bytes.substr(1));
  return bytes.substr(1);
}

std::string JudgeOutcomes(OutOfBand::Parts parts, OutOfBand::Judge judge) {
  std::vector<std::string> results;
  for (const std::string& part : parts) {
    const absl::StatusOr<std::string_view> result = DecodeOutcome(part);
    if (!result.ok()) {
      return EncodeOutcome(
          Error(FaultOf(result.status()),
                absl::StrCat("rank ", results.size(), ": ", MessageOf(result.status()))));
    }
    results.emplace_back(*result);
  }
  return EncodeOutcome(judge(results));
}

absl::StatusOr<std::string> OutOfBand::ExchangeOrFail(const absl::StatusOr<std::string>& mine,
                                                      Judge judge) {
  const auto summarize = [judge](Parts parts) { return JudgeOutcomes(parts, judge); };
  absl::StatusOr<std::string> summary = Exchange(EncodeOutcome(mine), summarize, /*reads=*/true);
  if (!summary.ok()) return summary;
  const absl::StatusOr<std::string_view> verdict = DecodeOutcome(*summary);
  if (!verdict.ok()) return verdict.status();
  return std::string(*verdict);
}

absl::Status OutOfBand::FailTogether(const absl::Status& mine) {
  return ExchangeOrFail(mine.ok() ? absl::StatusOr<std::string>("") : mine,
                        [](Parts /*parts*/) { return std::string(); })
      .status();
}

}  // namespace tutti::core
