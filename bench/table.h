// The rows of a sweep as text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/results.h"

namespace tutti::core {

// Rows that differ only in size and variant.
struct Section {
  std::string title;    // "allreduce, nonblocking"
  std::string setting;  // "4 ranks on 2 hosts, warm private buffers"
  std::span<const Row> rows;
};

std::vector<Section> SectionsOf(std::span<const Row> rows);

struct Column {
  const char* heading;
  bool numeric;
  std::vector<std::string> cells;  // By row.
};

// The columns that have something to show, rounded for reading.
std::vector<Column> ColumnsOf(const Section& section);

std::string FormatTable(const Results& results);
std::string FormatCsv(const Results& results);

// Three significant digits, and no exponent.
std::string Rounded(double value);

}  // namespace tutti::core
