#include "diagnostics/report/bars.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "diagnostics/report/markup.h"

namespace tutti::core {
namespace {

double LengthOf(const Bar& bar) {
  double length = 0;
  for (const Bar::Part& part : bar.parts) length += part.length;
  return length;
}

}  // namespace

const char kBarStyle[] = R"(
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr max-content; gap: 6px 14px;
        align-items: center; margin-top: 10px; font-size: 14px; font-variant-numeric: tabular-nums; }
.bar { display: flex; position: relative; height: 16px; }
.key { display: inline-block; width: 12px; height: 12px; margin: 0 6px 0 0; vertical-align: middle; }
.key ~ .key { margin-left: 16px; }
.own { background: #0072b2; } .late { background: #e69f00; } .native { background: #d55e00; }
.noise { height: 2px; background: #1c2330; } .bar .noise { position: absolute; top: 7px; }
)";

std::string BarChart(const char* title, const char* legend, const std::vector<Bar>& bars) {
  if (bars.empty()) return "";
  double longest = std::numeric_limits<double>::min();
  for (const Bar& bar : bars) longest = std::max(longest, LengthOf(bar) + bar.noise);
  std::string html = absl::StrFormat(
      "<section><h2>%s</h2><p class='note'>%s</p><div class='bars'>\n", title, legend);
  for (const Bar& bar : bars) {
    absl::StrAppend(&html, "<div>", Escaped(bar.label), "</div><div class='bar'>");
    for (const auto [style, length] : bar.parts) {
      absl::StrAppendFormat(&html, "<div class='%s' style='width: %.2f%%'></div>", style,
                            100 * length / longest);
    }
    if (bar.noise > 0) {
      const double low = std::max(LengthOf(bar) - bar.noise, 0.0);
      absl::StrAppendFormat(&html, "<div class='noise' style='left: %.2f%%; width: %.2f%%'></div>",
                            100 * low / longest, 100 * (LengthOf(bar) + bar.noise - low) / longest);
    }
    absl::StrAppend(&html, "</div><div class='number'>", bar.figure, "</div>\n");
  }
  return html + "</div></section>\n";
}

}  // namespace tutti::core
