#include "diagnostics/profile/profile_html.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "diagnostics/profile/summary.h"
#include "diagnostics/report/markup.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxBars = 12;

constexpr char kBarStyle[] = R"(
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr max-content; gap: 6px 14px;
        align-items: center; margin-top: 10px; font-size: 14px; font-variant-numeric: tabular-nums; }
.bar { display: flex; height: 16px; }
.key { display: inline-block; width: 12px; height: 12px; margin: 0 6px 0 0; }
.key ~ .key { margin-left: 16px; }
.own { background: #0072b2; } .late { background: #e69f00; }
.native { background: #d55e00; } .noise { background: #b9c1cc; }
)";

struct Bar {
  struct Part {
    const char* style;
    double length;
  };

  std::string label;
  std::vector<Part> parts;
  std::string figure;
};

double LengthOf(const Bar& bar) {
  double length = 0;
  for (const Bar::Part& part : bar.parts) length += part.length;
  return length;
}

// All bars have one scale. `legend` is HTML.
std::string BarChart(const char* title, const char* legend, const std::vector<Bar>& bars) {
  if (bars.empty()) return "";
  const double longest = LengthOf(std::ranges::max(bars, {}, LengthOf));
  std::string html = absl::StrFormat(
      "<section><h2>%s</h2><p class='note'>%s</p><div class='bars'>\n", title, legend);
  for (const Bar& bar : bars) {
    absl::StrAppend(&html, "<div>", Escaped(bar.label), "</div><div class='bar'>");
    for (const auto [style, length] : bar.parts)
      absl::StrAppendFormat(&html, "<div class='%s' style='width: %.2f%%'></div>", style,
                            100 * length / longest);
    absl::StrAppend(&html, "</div><div class='number'>", bar.figure, "</div>\n");
  }
  return html + "</div></section>\n";
}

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

// A bar is solid up to its mean less the noise, and ends at its mean plus the noise.
std::string PlotOfComparison(const Profile& profile) {
  std::vector<Bar> bars;
  for (const auto& [kind, tally] : ComparedByGain(profile)) {
    if (tally.measured == 0 || bars.size() == 2 * kMaxBars) continue;
    const double scale = static_cast<double>(tally.tutti.calls + tally.native.calls) /
                         tally.measured / profile.ranks;
    const auto add = [&](std::string label, const char* style, const ComparedSide& side) {
      const double low = std::max(side.mean_seconds - 2 * side.error_seconds, 0.0);
      const double high = side.mean_seconds + 2 * side.error_seconds;
      bars.push_back({std::move(label),
                      {{style, scale * low}, {"noise", scale * (high - low)}},
                      Rounded(1e3 * scale * side.mean_seconds) + " ms"});
    };
    add(absl::StrCat(LabelOf(kind), " on ", Counted(kind.ranks, "rank")), "own", tally.tutti);
    add("", "native", tally.native);
  }
  return BarChart("A rank's time, had one library served all calls",
                  "<span class='key own'></span>Tutti<span class='key native'></span>the native "
                  "MPI<span class='key noise'></span>the true time lies here",
                  bars);
}

}  // namespace

std::string FormatProfileHtml(const Profile& profile) {
  std::string html = PageHead("Tutti " + Heading(profile), kBarStyle);
  for (const std::string& sentence : Conclusions(profile))
    absl::StrAppend(&html, "<p>", Escaped(sentence), "</p>\n");
  absl::StrAppend(&html, profile.compares ? PlotOfComparison(profile) : PlotsOfCalls(profile),
                  "<section><h2>Figures</h2>", HtmlTable(ColumnsOf(profile, SIZE_MAX)),
                  "</section>\n");
  return html + "<footer>Calls and times are means over the ranks that made such calls. " +
         (profile.compares
              ? "The noise is twice the standard error."
              : "Hidden is the share of a pending call's time that the program spent elsewhere.") +
         "</footer>\n</html>\n";
}

}  // namespace tutti::core
