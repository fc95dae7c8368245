#include "bench/html.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/ranges.h"
#include "bench/plots.h"
#include "diagnostics/report/markup.h"

namespace tutti::core {
namespace {

constexpr char kStyle[] = R"(
.group { padding: 4px 10px 10px; border: 1px solid #0003; border-radius: 6px; font-size: 13px;
  overflow-wrap: anywhere; }
.network { background: #f4f6f9; }
.host, .rank { background: #dcebf7; }
.package { background: #dcf2e8; }
.numa { background: #fcefd2; }
.cache { background: #f5e3ee; }
.ranks { padding: 2px 8px; border-radius: 4px; background: #fff; }
)";

constexpr size_t kMaxRowsShownAtOnce = 16;

std::string Verdict(const Results& results) {
  const auto wrong = std::ranges::count_if(results.rows, [](const Row& row) {
    return !row.tutti.correct || (row.mpi && !row.mpi->correct);
  });
  if (wrong == 0)
    return absl::StrCat("<p class='note'>All ", results.rows.size(),
                        " results were verified.</p>\n");
  return absl::StrFormat(
      "<p class='wrong'>%d of %d rows have a wrong result; the tables mark them.</p>\n", wrong,
      results.rows.size());
}

std::string Facts(const Results& results) {
  const Machine& machine = results.machine;
  const std::pair<const char*, std::string> facts[] = {
      {"Date", results.date},
      {"Processor", machine.processor},
      {"System", machine.system},
      {"Software", absl::StrJoin(machine.software, "; ")},
      {"Compared with", machine.mpi},
      {"Settings", absl::StrJoin(machine.settings, "; ")},
      {"Rounds", absl::StrCat(results.rounds)}};
  std::string html = "<section><h2>Machine</h2><dl>\n";
  for (const auto& [name, value] : facts) {
    if (!value.empty())
      absl::StrAppendFormat(&html, "<dt>%s</dt><dd>%s</dd>\n", name, Escaped(value));
  }
  return html + "</dl></section>\n";
}

// Boxes within boxes. A group that fills its host bears the host's name too.
std::string Boxes(const Tree& tree, const Tree::Node& node, const Machine& machine,
                  bool names_host) {
  const Place& place = machine.places[tree.order()[node.first]];
  const bool is_network = node.scope == Scope::kNetwork;
  std::vector<std::string> title;
  if (is_network) title.emplace_back("network");
  if (names_host && !is_network) title.push_back("host " + machine.host_names[place.host]);
  if (node.scope == Scope::kPackage) title.push_back(absl::StrCat("package ", place.package));
  if (node.scope == Scope::kNuma) title.push_back(absl::StrCat("NUMA node ", place.numa));
  if (node.scope == Scope::kCache) title.push_back(absl::StrCat("cache ", place.cache));

  std::string members;
  std::vector<int> ranks;
  if (node.child_count == 0) ranks.push_back(tree.order()[node.first]);
  for (const Tree::Node& child : tree.nodes().subspan(node.first_child, node.child_count)) {
    if (child.count > 1 || is_network) {
      members += Boxes(tree, child, machine, is_network);
    } else {
      ranks.push_back(tree.order()[child.first]);
    }
  }
  if (!ranks.empty()) {
    absl::StrAppendFormat(&members, "<div class='ranks'>%s</div>",
                          NameRanks(ranks, std::string::npos));
  }
  return absl::StrFormat("<div class='group %s'><p>%s</p><div class='members'>%s</div></div>\n",
                         NameOf(node.scope), Escaped(absl::StrJoin(title, ", ")), members);
}

std::string HierarchyPicture(const Machine& machine) {
  const Tree tree(machine.places, Hierarchy::kAll);
  return absl::StrCat("<section><h2>Hierarchy</h2><div class='members'>",
                      Boxes(tree, tree.nodes().front(), machine, true), "</div></section>\n");
}

// The geometric mean and the extremes of the default's speed-up, over the rows that are not noisy.
std::string SpeedUpCells(const Section& section) {
  std::vector<double> ratios;
  double log_sum = 0;
  double spread = 0;
  int noisy = 0;
  for (const Row& row : section.rows) {
    if (!row.is_default() || !row.mpi) continue;
    noisy += row.is_noisy() ? 1 : 0;
    if (row.is_noisy()) continue;
    log_sum += std::log(ratios.emplace_back(row.mpi->median_us / row.tutti.median_us));
    spread = std::max(spread, row.spread());
  }
  const std::string left_out = noisy == 0 ? "" : Counted(noisy, "noisy row") + " left out";
  if (ratios.empty()) return "<td><td><td><td><td>" + left_out;
  const auto [least, most] = std::ranges::minmax(ratios);
  return absl::StrFormat(
      "<td class='number'>%.2f<td class='number'>%.2f<td class='number'>%.2f<td "
      "class='number'>%s<td>%s",
      std::exp(log_sum / static_cast<double>(ratios.size())), least, most, Percent(spread),
      left_out);
}

std::string Overview(std::span<const Section> sections, bool has_mpi) {
  std::string html = "<section><h2>Overview</h2><div class='scroll'><table><tr><th>call<th>setting";
  if (has_mpi)
    html +=
        "<th>mean speed-up over the MPI<th class='number'>worst<th class='number'>best<th "
        "class='number'>largest spread<th>";
  for (size_t i = 0; i < sections.size(); ++i) {
    absl::StrAppendFormat(&html, "\n<tr><td><a href='#s%d'>%s</a><td>%s%s", i, sections[i].title,
                          sections[i].setting, SpeedUpCells(sections[i]));
  }
  return html + "</table></div></section>\n";
}

std::string Table(const Section& section) {
  return absl::StrFormat("<details%s><summary>Figures</summary>%s</details>",
                         section.rows.size() <= kMaxRowsShownAtOnce ? " open" : "",
                         HtmlTable(ColumnsOf(section)));
}

}  // namespace

std::string FormatHtml(const Results& results) {
  const std::vector<Section> sections = SectionsOf(results.rows);
  std::string html = absl::StrCat(PageHead("Tutti sweep", kStyle), Verdict(results),
                                  Overview(sections, !results.machine.mpi.empty()), Facts(results),
                                  HierarchyPicture(results.machine));
  for (size_t i = 0; i < sections.size(); ++i) {
    std::string charts;
    for (const Chart& chart : ChartsOf(sections[i], results.machine))
      charts += DrawCharts({&chart, 1});
    absl::StrAppendFormat(&html,
                          "<section id='s%d'><h2>%s <small>%s</small></h2>\n<div "
                          "class='charts'>%s</div>%s</section>\n",
                          i, sections[i].title, sections[i].setting, charts, Table(sections[i]));
  }
  return html +
         "<footer>The spread runs from the first quartile to the third. A row is noisy if that is "
         "more than half its median. Times with fresh buffers "
         "include writing the input and reading the output. Overlap is the share of a call that "
         "hides behind computation. A chart shows Tutti's own choice and the fastest variants; its "
         "table has them all.</footer>\n</html>\n";
}

}  // namespace tutti::core
