// The rows of a sweep as text.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/results.h"
#include "diagnostics/report/columns.h"

namespace tutti::core {

// Rows that differ only in size and variant.
struct Section {
  std::string title;    // "allreduce, nonblocking"
  std::string setting;  // "4 ranks on 2 hosts, warm private buffers"
  std::span<const Row> rows;
};

std::vector<Section> SectionsOf(std::span<const Row> rows);

// The columns that have something to show, rounded for reading.
std::vector<Column> ColumnsOf(const Section& section);

std::string FormatTable(const Results& results);
std::string FormatCsv(const Results& results);

}  // namespace tutti::core
