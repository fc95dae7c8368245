// Tables for people, as text and as HTML.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tutti::core {

struct Column {
  const char* heading;
  bool numeric;
  std::vector<std::string> cells;  // By row.
};

template <class Row>
struct ColumnSpec {
  const char* heading;
  bool numeric;
  std::string (*cell)(const Row& row);
};

// The columns that have something to show.
template <class Row>
std::vector<Column> FillColumns(std::span<const ColumnSpec<Row>> specs, std::span<const Row> rows) {
  std::vector<Column> columns;
  for (const ColumnSpec<Row>& spec : specs) {
    Column column = {spec.heading, spec.numeric};
    for (const Row& row : rows) column.cells.push_back(spec.cell(row));
    if (!std::ranges::all_of(column.cells, &std::string::empty))
      columns.push_back(std::move(column));
  }
  return columns;
}

std::string TextTable(std::span<const Column> columns);
std::string HtmlTable(std::span<const Column> columns);

std::string Rounded(double value);  // Three significant digits, and no exponent.
std::string Percent(std::optional<double> share);
std::string FinePercent(double share);  // With one decimal.
std::string UtcNow();                   // "2026-01-31T12:00:00Z"
std::string Counted(int count, const char* noun);

}  // namespace tutti::core
