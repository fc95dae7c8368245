#include "bench/table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace tutti::core {
namespace {

using Cell = std::string;

std::string SettingOf(const Case& what) {
  std::string text = Counted(what.shape.ranks, "rank");
  if (what.placement == Placement::kSpread) text += " spread";
  text += " on " + Counted(what.shape.hosts, "host");
  if (what.shape.crowded) text += ", crowded";
  if (what.collective == Collective::kBarrier) return text;
  return absl::StrCat(text, ", ", NameOf(what.data), " ", NameOf(what.memory), " buffers");
}

Cell Verdict(const Row& row) {
  if (!row.tutti.correct) return "WRONG";
  if (row.mpi && !row.mpi->correct) return "MPI WRONG";
  return row.is_noisy() ? "ok, noisy" : "ok";
}

constexpr ColumnSpec<Row> kColumns[] = {
    {"size", true, [](const Row& r) { return r.what.bytes == 0 ? "" : FormatSize(r.what.bytes); }},
    {"forced", false, [](const Row& r) { return r.is_default() ? "" : r.variant; }},
    {"algorithm", false, [](const Row& r) -> Cell { return r.choice.algorithm->name; }},
    {"median us", true, [](const Row& r) { return Rounded(r.tutti.median_us); }},
    {"spread", true, [](const Row& r) { return Percent(r.tutti.spread_us / r.tutti.median_us); }},
    {"GB/s", true,
     [](const Row& r) { return r.what.bytes == 0 ? "" : Rounded(r.gigabytes_per_second()); }},
    {"overlap", true, [](const Row& r) { return Percent(r.tutti.overlap); }},
    {"MPI us", true, [](const Row& r) { return r.mpi ? Rounded(r.mpi->median_us) : ""; }},
    {"spread", true,
     [](const Row& r) { return r.mpi ? Percent(r.mpi->spread_us / r.mpi->median_us) : ""; }},
    {"overlap", true, [](const Row& r) { return r.mpi ? Percent(r.mpi->overlap) : ""; }},
    {"speed-up", true,
     [](const Row& r) {
       return r.mpi ? absl::StrFormat("%.2f", r.mpi->median_us / r.tutti.median_us) : "";
     }},
    {"result", false, Verdict},
};

// In quotes, and behind an apostrophe unless it begins with a letter: a spreadsheet would take
// "=1+1" for a formula, and "0123" for a number.
Cell CsvText(const std::string& text) {
  if (text.empty()) return text;
  return absl::StrCat(absl::ascii_isalpha(text[0]) ? "\"" : "\"'",
                      absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

const char* CsvTruth(bool truth) { return truth ? "true" : "false"; }

std::string CsvTiming(const std::optional<Timing>& timing) {
  if (!timing) return ",,,";
  return absl::StrCat(timing->median_us, ",", timing->spread_us, ",",
                      timing->overlap ? absl::StrCat(*timing->overlap) : "", ",",
                      CsvTruth(timing->correct));
}

}  // namespace

std::vector<Section> SectionsOf(std::span<const Row> rows) {
  std::vector<Section> sections;
  for (const Row& row : rows) {
    Section own = {absl::StrCat(NameOf(row.what.collective), ", ", NameOf(row.what.form)),
                   SettingOf(row.what),
                   {&row, 1}};
    Section* last = sections.empty() ? nullptr : &sections.back();
    if (last != nullptr && last->title == own.title && last->setting == own.setting) {
      last->rows = {last->rows.data(), last->rows.size() + 1};
    } else {
      sections.push_back(std::move(own));
    }
  }
  return sections;
}

std::vector<Column> ColumnsOf(const Section& section) {
  return FillColumns<Row>(kColumns, section.rows);
}

std::string FormatTable(const Results& results) {
  std::string text;
  for (const Section& section : SectionsOf(results.rows)) {
    absl::StrAppend(&text, "\n", section.title, ": ", section.setting, "\n",
                    TextTable(ColumnsOf(section)));
  }
  return text;
}

std::string FormatCsv(const Results& results) {
  std::string text =
      "collective,form,data,memory,placement,ranks,hosts,crowded,bytes,variant,algorithm,hierarchy,"
      "route,fragment_bytes,gb_per_s,median_us,spread_us,overlap,correct,mpi_median_us,"
      "mpi_spread_us,mpi_overlap,mpi_correct,mpi,first_host\n";
  for (const Row& row : results.rows) {
    const Case& what = row.what;
    absl::StrAppendFormat(&text, "%s,%s,%s,%s,%s,%d,%d,%s,%d,", NameOf(what.collective),
                          NameOf(what.form), NameOf(what.data), NameOf(what.memory),
                          NameOf(what.placement), what.shape.ranks, what.shape.hosts,
                          CsvTruth(what.shape.crowded), what.bytes);
    absl::StrAppendFormat(&text, "%s,%s,%s,%s,%d,%g,%s,%s,%s,%s\n", CsvText(row.variant),
                          row.choice.algorithm->name, NameOf(row.choice.hierarchy),
                          NameOf(row.choice.route), row.choice.fragment_bytes,
                          row.gigabytes_per_second(), CsvTiming(row.tutti), CsvTiming(row.mpi),
                          CsvText(results.machine.mpi), CsvText(results.machine.host_names.at(0)));
  }
  return text;
}

}  // namespace tutti::core
