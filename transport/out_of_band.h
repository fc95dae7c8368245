// The slow, blocking exchange through which ranks find each other before any transport exists.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace tutti::core {

class OutOfBand {
 public:
  using Parts = std::span<const std::string>;  // By rank. They may differ in length and be empty.
  using Summarize = absl::FunctionRef<std::string(Parts)>;
  using Judge = absl::FunctionRef<absl::StatusOr<std::string>(Parts)>;

  virtual ~OutOfBand() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  // The subfolder for this session's timelines and logs. Empty for the launcher's job.
  virtual std::string subfolder() const { return ""; }
  // Where the ranks are a part of a larger job: each one's rank there. Otherwise empty.
  virtual std::span<const int> job_ranks() const { return {}; }

  // A reduction: rank 0 alone gets all parts, and each rank that `reads` gets its summary of them.
  // Rank 0 always reads.
  virtual absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                               bool reads) = 0;

  // For a step that may have failed on some ranks. Then all get the lowest such rank's error, so
  // that none goes on alone; or else what `judge` returns.
  absl::StatusOr<std::string> ExchangeOrFail(const absl::StatusOr<std::string>& mine, Judge judge);
  absl::Status FailTogether(const absl::Status& mine);
};

// A result or an error as bytes, and back.
std::string EncodeOutcome(const absl::StatusOr<std::string>& outcome);
absl::StatusOr<std::string_view> DecodeOutcome(std::string_view bytes);

// The summary behind ExchangeOrFail. It and the parts are encoded outcomes.
std::string JudgeOutcomes(OutOfBand::Parts parts, OutOfBand::Judge judge);

}  // namespace tutti::core
