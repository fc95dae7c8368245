#include "diagnostics/profile/summary.h"

#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "coll/ml/tuning/spelling.h"

namespace tutti::core {
namespace {

using Cell = std::string;

Cell CallName(const CallKind& kind) {
  return absl::StrCat(kind.form == CallForm::kNonblocking ? "i" : "", NameOf(kind.collective),
                      kind.form == CallForm::kPersistent ? "_init" : "");
}

Cell SizeClass(const CallKind& kind) {
  if (kind.collective == Collective::kBarrier) return "";
  return IsSelectedBySize(kind.collective) ? FormatSize(kind.max_bytes) : "any";
}

// Those with a fifth of the blame or more.
Cell Latecomers(const LateRanks& late, double waiting_seconds) {
  std::vector<std::string> names;
  for (const auto [rank, seconds] : late.Ranked()) {
    if (names.size() == 3 || seconds < waiting_seconds / 5) break;
    names.push_back(absl::StrCat(rank, " (", Percent(seconds / waiting_seconds), ")"));
  }
  return names.empty() && waiting_seconds > 0 ? "many" : absl::StrJoin(names, ", ");
}

struct CallLine : ProfileKey, CallTally {
  const Profile* profile;
};

constexpr ColumnSpec<CallLine> kCallColumns[] = {
    {"call", false, [](const CallLine& r) { return CallName(r.kind); }},
    {"up to", true, [](const CallLine& r) { return SizeClass(r.kind); }},
    {"communicator", false,
     [](const CallLine& r) { return absl::StrCat(r.communicator, " (", r.kind.ranks, ")"); }},
    {"calls", true, [](const CallLine& r) { return absl::StrCat(r.calls / r.members); }},
    {"ms", true, [](const CallLine& r) { return Rounded(1e3 * r.seconds / r.members); }},
    {"of run", true,
     [](const CallLine& r) { return FinePercent(r.seconds / r.profile->run_seconds); }},
    {"waiting", true, [](const CallLine& r) { return Percent(r.waiting_seconds / r.seconds); }},
    {"for rank", false, [](const CallLine& r) { return Latecomers(r.late, r.waiting_seconds); }},
    {"hidden", true,
     [](const CallLine& r) {
       return r.kind.form == CallForm::kBlocking
                  ? ""
                  : Percent(r.hidden_seconds / (r.hidden_seconds + r.seconds));
     }},
    {"algorithm", false, [](const CallLine& r) { return r.algorithm; }},
    {"through", false,
     [](const CallLine& r) -> Cell { return r.kind.hosts > 1 ? r.profile->network : "memory"; }},
};

Cell Microseconds(const ComparedRow& row, const ComparedSide& side) {
  if (row.second.measured == 0) return "";
  const double scale = 1e6 / row.second.measured;
  return absl::StrCat(Rounded(scale * side.mean_seconds), " +- ",
                      Rounded(scale * 2 * side.error_seconds));
}

Cell Faster(const ComparedRow& row) {
  const std::optional<Gain> gain = GainOf(row.second);
  if (!gain) return "too few calls";
  if (std::abs(gain->seconds) <= gain->noise) return "within the noise";
  const double ratio = row.second.native.mean_seconds / row.second.tutti.mean_seconds;
  return absl::StrFormat("%s, %.2f times", ratio > 1 ? "Tutti" : "native",
                         std::max(ratio, 1 / ratio));
}

constexpr ColumnSpec<ComparedRow> kComparedColumns[] = {
    {"call", false, [](const ComparedRow& r) { return CallName(r.first); }},
    {"up to", true, [](const ComparedRow& r) { return SizeClass(r.first); }},
    {"ranks", true, [](const ComparedRow& r) { return absl::StrCat(r.first.ranks); }},
    {"calls", true,
     [](const ComparedRow& r) {
       return absl::StrCat((r.second.tutti.calls + r.second.native.calls) / r.second.members);
     }},
    {"Tutti us", true, [](const ComparedRow& r) { return Microseconds(r, r.second.tutti); }},
    {"native us", true, [](const ComparedRow& r) { return Microseconds(r, r.second.native); }},
    {"faster", false, Faster},
};

std::vector<std::string> ConclusionsOfCalls(const Profile& profile) {
  CallTally all;
  for (const auto& [key, tally] : profile.rows) all.Add(tally);
  if (all.calls == 0) return {"Tutti served no collective."};
  std::string text = absl::StrCat(
      "Collectives took ", FinePercent(all.seconds / profile.run_seconds), " of the run, and ",
      Percent(all.waiting_seconds / all.seconds), " of that was waiting for a late rank");
  if (all.waiting_seconds > 0)
    absl::StrAppend(&text, ": ", Latecomers(all.late, all.waiting_seconds));
  return {text + "."};
}

std::string Verdict(const Profile& profile) {
  constexpr double kNegligible = 0.02;  // Of the run.
  const std::optional<Gain> gain = GainOf(profile.stretches);
  if (!gain) return "No verdict: the ranks made too few collective calls together. Run longer.";
  // Tutti has served half of this run.
  const double native_run = profile.run_seconds + gain->seconds / 2;
  const std::string amount = absl::StrFormat(
      "%.3g +- %.2g s, or %s +- %s of the run", std::abs(gain->seconds) / profile.ranks,
      gain->noise / profile.ranks, FinePercent(std::abs(gain->seconds) / native_run),
      FinePercent(gain->noise / native_run));
  if (gain->seconds > gain->noise) return "Tutti saves an estimated " + amount + ".";
  if (gain->seconds < -gain->noise) return "No gain: Tutti costs an estimated " + amount + ".";
  return absl::StrCat(gain->noise <= kNegligible * native_run ? "No difference" : "Run longer",
                      ": the ", gain->seconds < 0 ? "loss" : "gain", " of ", amount,
                      ", is within the noise.");
}

std::vector<std::string> ConclusionsOfComparison(const Profile& profile) {
  std::vector<std::string> sentences = {
      "The two libraries add in different orders, so this run's floating-point sums may have "
      "rounded either way.",
      "Times inside calls include waits that may only have moved. The verdict is from elapsed "
      "time."};
  const double astray = profile.stretches.out_of_turn_seconds;
  // Calls that take turns by themselves are on the right library half of the time.
  const double apart = std::min(2 * astray / (profile.stretches.in_turn_seconds + astray), 1.0);
  if (apart > 0.1) {
    sentences.push_back("It leaves out about " + Percent(apart) +
                        " of the time in collectives, whose communicators could not change "
                        "libraries with the rest.");
  }
  sentences.push_back(Verdict(profile));
  return sentences;
}

}  // namespace

std::vector<CallRow> CallsByTime(const Profile& profile) {
  std::vector<CallRow> rows(profile.rows.begin(), profile.rows.end());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const CallRow& row) { return row.second.seconds; });
  return rows;
}

std::vector<ComparedRow> ComparedByGain(const Profile& profile) {
  std::vector<ComparedRow> rows(profile.comparison.begin(), profile.comparison.end());
  std::ranges::stable_sort(rows, std::greater(), [](const ComparedRow& row) {
    return std::abs(GainOf(row.second).value_or(Gain()).seconds);
  });
  return rows;
}

std::string Heading(const Profile& profile) {
  return absl::StrCat(profile.compares ? "comparison for " : "profile of ", profile.program, ": ",
                      Counted(profile.ranks, "rank"), " on ", Counted(profile.hosts, "host"), ", ",
                      Rounded(profile.run_seconds / profile.ranks),
                      profile.finished ? " s" : " s of an unfinished run");
}

std::string Circumstances(const Profile& profile) {
  return absl::StrCat("Tutti ", profile.tutti_version, profile.native_mpi.empty() ? "" : " on ",
                      profile.native_mpi, ", ", profile.date);
}

std::string LabelOf(const CallKind& kind) {
  return CallName(kind) + (IsSelectedBySize(kind.collective) ? ", up to " + SizeClass(kind) : "");
}

std::vector<Column> ColumnsOf(const Profile& profile, size_t max_rows) {
  if (profile.compares) {
    std::vector<ComparedRow> rows = ComparedByGain(profile);
    rows.resize(std::min(rows.size(), max_rows));
    return FillColumns<ComparedRow>(kComparedColumns, rows);
  }
  std::vector<CallLine> lines;
  for (const auto& [key, tally] : CallsByTime(profile)) {
    if (lines.size() < max_rows) lines.push_back({key, tally, &profile});
  }
  return FillColumns<CallLine>(kCallColumns, lines);
}

std::vector<std::string> Conclusions(const Profile& profile) {
  return profile.compares ? ConclusionsOfComparison(profile) : ConclusionsOfCalls(profile);
}

std::string FormatProfileText(const Profile& profile) {
  constexpr size_t kMaxRowsPrinted = 12;
  std::string text = Heading(profile) + "\n" + Circumstances(profile) + "\n" +
                     TextTable(ColumnsOf(profile, kMaxRowsPrinted));
  if (const size_t rows = profile.rows.size() + profile.comparison.size(); rows > kMaxRowsPrinted) {
    absl::StrAppend(&text, "  and ", rows - kMaxRowsPrinted,
                    " more, which --profile-html and --profile-json keep\n");
  }
  return text + absl::StrJoin(Conclusions(profile), "\n");
}

}  // namespace tutti::core
