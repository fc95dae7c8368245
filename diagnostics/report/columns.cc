#include "diagnostics/report/columns.h"

#include <cmath>
#include <ctime>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "diagnostics/report/markup.h"

namespace tutti::core {

std::string TextTable(std::span<const Column> columns) {
  if (columns.empty()) return "";
  std::vector<std::string> lines(columns[0].cells.size() + 1);
  for (Column column : columns) {
    column.cells.insert(column.cells.begin(), column.heading);
    const auto width =
        static_cast<int>(std::ranges::max(column.cells, {}, &std::string::size).size());
    for (size_t i = 0; i < lines.size(); ++i)
      absl::StrAppendFormat(&lines[i], "  %*s", column.numeric ? width : -width, column.cells[i]);
  }
  for (std::string& line : lines) absl::StripTrailingAsciiWhitespace(&line);
  return absl::StrJoin(lines, "\n") + "\n";
}

std::string HtmlTable(std::span<const Column> columns) {
  if (columns.empty()) return "";
  std::vector<std::string> lines(columns[0].cells.size() + 1, "<tr>");
  for (const Column& column : columns) {
    const char* style = column.numeric ? " class='number'" : "";
    absl::StrAppend(&lines[0], "<th", style, ">", column.heading);
    for (size_t i = 0; i < column.cells.size(); ++i) {
      const std::string& cell = column.cells[i];
      absl::StrAppend(&lines[i + 1], "<td", cell.ends_with("WRONG") ? " class='wrong'" : style, ">",
                      Escaped(cell));
    }
  }
  return absl::StrCat("<div class='scroll'><table>\n", absl::StrJoin(lines, "\n"),
                      "</table></div>");
}

std::string Rounded(double value) {
  const int magnitude = value > 0 ? static_cast<int>(std::floor(std::log10(value))) : 0;
  return absl::StrFormat("%.*f", std::clamp(2 - magnitude, 0, 3), value);
}

std::string Percent(std::optional<double> share) {
  return share ? absl::StrFormat("%.0f%%", 100 * *share) : "";
}

std::string FinePercent(double share) { return absl::StrFormat("%.1f%%", 100 * share); }

std::string UtcNow() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char text[32];
  return {text, std::strftime(text, sizeof(text), "%FT%TZ", gmtime_r(&now, &parts))};
}

std::string Counted(int count, const char* noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace tutti::core
