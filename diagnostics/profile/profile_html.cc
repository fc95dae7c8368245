#include "diagnostics/profile/profile_html.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "diagnostics/profile/summary.h"
#include "diagnostics/report/bars.h"
#include "diagnostics/report/markup.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxBars = 12;

std::string PlotsOfCalls(const Profile& profile) {
  std::vector<Bar> times;
  LateRanks late;
  for (const auto& [key, tally] : CallsByTime(profile)) {
    for (const auto [rank, seconds] : tally.late.entries) late.Add(rank, seconds);
    if (times.size() == kMaxBars) continue;
    times.push_back(
        {absl::StrCat(LabelOf(key.kind), " on ", key.communicator),
         {{"own", tally.seconds - tally.waiting_seconds}, {"late", tally.waiting_seconds}},
         absl::StrFormat("%.2f%% of the run", 100 * tally.seconds / profile.run_seconds)});
  }
  std::vector<Bar> ranks;
  for (const auto [rank, seconds] : late.Ranked()) {
    if (ranks.size() < kMaxBars)
      ranks.push_back(
          {absl::StrCat("rank ", rank), {{"late", seconds}}, Rounded(1e3 * seconds) + " ms"});
  }
  return BarChart("Where the time went",
                  "<span class='key own'></span>the collective itself<span class='key "
                  "late'></span>waiting for a late rank",
                  times) +
         BarChart("Who was late", "How long the other ranks waited for it, added up.", ranks);
}

std::string PlotOfComparison(const Profile& profile) {
  std::vector<Bar> bars;
  for (const auto& [kind, tally] : ComparedByGain(profile)) {
    if (tally.measured == 0 || bars.size() == 2 * kMaxBars) continue;
    const double scale = static_cast<double>(tally.tutti.calls + tally.native.calls) /
                         tally.measured / profile.ranks;
    const auto add = [&](std::string label, const char* style, const ComparedSide& side) {
      const double mean = scale * side.mean_seconds;
      bars.push_back({std::move(label),
                      {{style, mean}},
                      Rounded(1e3 * mean) + " ms",
                      scale * 2 * side.error_seconds});
    };
    add(absl::StrCat(LabelOf(kind), " on ", Counted(kind.ranks, "rank")), "own", tally.tutti);
    add("", "native", tally.native);
  }
  return BarChart("A rank's time inside calls, had one library served all calls",
                  "<span class='key own'></span>Tutti<span class='key native'></span>the native "
                  "MPI<span class='key noise'></span>the true time lies here",
                  bars);
}

}  // namespace

std::string FormatProfileHtml(const Profile& profile) {
  std::string html = PageHead("Tutti " + Heading(profile), kBarStyle);
  absl::StrAppend(&html, "<p class='note'>", Escaped(Circumstances(profile)), "</p>\n");
  for (const std::string& sentence : Conclusions(profile))
    absl::StrAppend(&html, "<p>", Escaped(sentence), "</p>\n");
  absl::StrAppend(&html, profile.compares ? PlotOfComparison(profile) : PlotsOfCalls(profile),
                  "<section><h2>Figures</h2>", HtmlTable(ColumnsOf(profile, SIZE_MAX)),
                  "</section>\n");
  return html + "<footer>Calls and times are means over the ranks that made such calls. " +
         (profile.compares
              ? "Their noise is twice the standard error, and that of the verdict a 95% interval."
              : "Hidden is the share of a pending call's time that the program spent elsewhere.") +
         "</footer>\n</html>\n";
}

}  // namespace tutti::core
