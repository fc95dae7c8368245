// From sweeps and comparisons to a tuning file.
#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "bench/results.h"
#include "diagnostics/profile/profile.h"

namespace tutti::core {

// Rules reach towards the neighbouring sizes, rank counts and host counts that were measured. Their
// origins state the gain.
class Tuner {
 public:
  // A rule can tell calls apart by their size and by this: the collective, ranks, hosts, crowding.
  using Kind = std::tuple<Collective, int, int, bool>;

  // Gives a rule where a variant beats the default by more than the noise, and loses by more than
  // the noise in no form, placement or kind of buffer. The MPI counts as a variant, which must beat
  // Tutti's best. Of two rows for one case, the later holds. Rows between hosts also give the link.
  absl::Status Add(const Results& sweep);

  // Gives a rule where the native MPI has shortened some run, and no run found Tutti faster.
  absl::Status Add(const Profile& comparison);

  std::vector<Rule> Rules() const;
  std::string Format(std::span<const Rule> rules) const;
  // The kinds of call that have no rule because their loss may be a wait that only moved.
  int doubted() const;

 private:
  struct Finding {
    double native_gain = 0;  // As a share of Tutti's time, if it is certain.
    bool seems_lost = false;
    bool seems_won = false;
  };

  std::vector<std::string> sources_;
  std::vector<Row> rows_;
  std::map<Kind, std::map<size_t, Finding>> findings_;  // By size class.
};

}  // namespace tutti::core
