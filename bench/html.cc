#include "bench/html.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/ranges.h"
#include "bench/markup.h"
#include "bench/plots.h"

namespace tutti::core {
namespace {

constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tutti sweep</title>
<style>
body { margin: 0 auto; padding: 16px; max-width: 1120px; background: #f4f6f9; color: #1c2330;
  font: 15px/1.5 system-ui, sans-serif; }
section { margin: 16px 0; padding: 16px 20px; border: 1px solid #dde2ea; border-radius: 8px;
  background: #fff; }
h1 { margin: 12px 0 0; }
h2 { margin: 0 0 8px; font-size: 18px; }
h2 small, dt, th, footer, .note { color: #5b6575; font-weight: 400; }
h2 small { margin-left: 6px; font-size: 14px; }
p { margin: 4px 0; }
a, summary { color: #0063a0; cursor: pointer; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 20px; margin: 0; }
dd { margin: 0; overflow-wrap: anywhere; }
.charts, .members { display: flex; flex-wrap: wrap; gap: 8px; align-items: flex-start; }
.charts svg { max-width: 100%; height: auto; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 20px 3px 0; border-bottom: 1px solid #e9ecf1; text-align: left;
  white-space: nowrap; }
.number { text-align: right; }
.wrong { color: #b3261e; font-weight: 600; }
.group { padding: 4px 10px 10px; border: 1px solid #0003; border-radius: 6px; font-size: 13px;
  overflow-wrap: anywhere; }
.network { background: #f4f6f9; }
.host, .rank { background: #dcebf7; }
.package { background: #dcf2e8; }
.numa { background: #fcefd2; }
.cache { background: #f5e3ee; }
.ranks { padding: 2px 8px; border-radius: 4px; background: #fff; }
</style>
<h1>Tutti sweep</h1>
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

// The geometric mean and the extremes of the default's speed-up.
std::string SpeedUpCells(const Section& section) {
  std::vector<double> ratios;
  double log_sum = 0;
  for (const Row& row : section.rows) {
    if (!row.is_default() || !row.mpi) continue;
    log_sum += std::log(ratios.emplace_back(row.mpi->median_us / row.tutti.median_us));
  }
  if (ratios.empty()) return "";
  const auto [least, most] = std::ranges::minmax(ratios);
  return absl::StrFormat("<td class='number'>%.2f<td class='number'>%.2f<td class='number'>%.2f",
                         std::exp(log_sum / static_cast<double>(ratios.size())), least, most);
}

std::string Overview(std::span<const Section> sections, bool has_mpi) {
  std::string html = "<section><h2>Overview</h2><div class='scroll'><table><tr><th>call<th>setting";
  if (has_mpi)
    html += "<th>mean speed-up over the MPI<th class='number'>worst<th class='number'>best";
  for (size_t i = 0; i < sections.size(); ++i) {
    absl::StrAppendFormat(&html, "\n<tr><td><a href='#s%d'>%s</a><td>%s%s", i, sections[i].title,
                          sections[i].setting, SpeedUpCells(sections[i]));
  }
  return html + "</table></div></section>\n";
}

std::string Table(const Section& section) {
  std::vector<std::string> lines(section.rows.size() + 1, "<tr>");
  for (const Column& column : ColumnsOf(section)) {
    const char* style = column.numeric ? " class='number'" : "";
    absl::StrAppend(&lines[0], "<th", style, ">", column.heading);
    for (size_t i = 0; i < column.cells.size(); ++i) {
      const std::string& cell = column.cells[i];
      absl::StrAppend(&lines[i + 1], "<td", cell.ends_with("WRONG") ? " class='wrong'" : style, ">",
                      Escaped(cell));
    }
  }
  return absl::StrFormat(
      "<details%s><summary>Figures</summary><div "
      "class='scroll'><table>\n%s</table></div></details>",
      section.rows.size() <= kMaxRowsShownAtOnce ? " open" : "", absl::StrJoin(lines, "\n"));
}

}  // namespace

std::string FormatHtml(const Results& results) {
  const std::vector<Section> sections = SectionsOf(results.rows);
  std::string html =
      absl::StrCat(kHead, Verdict(results), Overview(sections, !results.machine.mpi.empty()),
                   Facts(results), HierarchyPicture(results.machine));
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
         "<footer>The spread runs from the first quartile to the third. Times with fresh buffers "
         "include writing the input and reading the output. Overlap is the share of a call that "
         "hides behind computation. A chart shows Tutti's own choice and the fastest variants; its "
         "table has them all.</footer>\n</html>\n";
}

}  // namespace tutti::core
