#include "bench/plots.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

namespace tutti::core {
namespace {

// Okabe and Ito's colours, which readers with colour blindness can tell apart.
constexpr std::array kColors = {"#0072b2", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000"};
constexpr char kMpiColor[] = "#d55e00";

using Series = std::vector<const Row*>;  // One variant, by rising size.
using Measure = std::function<double(const Row&)>;

double Slowness(const Series& series) {
  double sum = 0;
  for (const Row* row : series) sum += std::log(row->tutti.median_us);
  return sum;
}

// The default, then as many of the fastest other variants as there are colours.
std::vector<Series> SeriesToShow(const Section& section) {
  std::map<std::string, Series> by_variant;
  for (const Row& row : section.rows) by_variant[row.variant].push_back(&row);
  std::vector<Series> all;
  for (auto& [name, series] : by_variant) all.push_back(std::move(series));
  std::ranges::stable_sort(all, {}, [](const Series& series) {
    return series[0]->is_default() ? -HUGE_VAL : Slowness(series);
  });
  all.resize(std::min(all.size(), kColors.size()));
  return all;
}

Curve Trace(const Series& series, std::string name, const char* color, const Measure& measure) {
  Curve curve = {std::move(name), color};
  for (const Row* row : series) curve.points.push_back({row->what.bytes, measure(*row)});
  return curve;
}

std::vector<Curve> TraceAll(std::span<const Series> all, const Measure& measure) {
  std::vector<Curve> curves;
  for (const Series& series : all) {
    const std::string name = series[0]->is_default() ? "Tutti" : series[0]->variant;
    curves.push_back(Trace(series, name, kColors.at(curves.size()), measure));
  }
  return curves;
}

Chart LatencyChart(std::span<const Series> all, const Machine& machine) {
  Chart chart = {"Latency", "Median of the slowest rank; lower is better", "microseconds",
                 TraceAll(all, [](const Row& row) { return row.tutti.median_us; })};
  if (all[0][0]->mpi) {
    chart.curves.push_back(
        Trace(all[0], machine.mpi, kMpiColor, [](const Row& row) { return row.mpi->median_us; }));
  }
  return chart;
}

Chart SecondChart(std::span<const Series> all, const Machine& machine) {
  const bool has_mpi = all[0][0]->mpi.has_value();
  if (!has_mpi && all.size() == 1) {
    return {"Bandwidth", "The larger buffer over the time; higher is better", "GB/s",
            TraceAll(all, &Row::gigabytes_per_second)};
  }
  std::map<size_t, double> rival_us;
  for (const Row* row : all[0]) {
    rival_us[row->what.bytes] = row->mpi.value_or(row->tutti).median_us;
  }
  return {
      "Speed-up", "Over " + (has_mpi ? machine.mpi : "Tutti's own choice") + "; above 1 is faster",
      "times as fast",
      TraceAll(all, [&](const Row& row) { return rival_us[row.what.bytes] / row.tutti.median_us; }),
      true};
}

}  // namespace

std::vector<Chart> ChartsOf(const Section& section, const Machine& machine) {
  if (section.rows[0].what.collective == Collective::kBarrier) return {};
  const std::vector<Series> all = SeriesToShow(section);
  return {LatencyChart(all, machine), SecondChart(all, machine)};
}

std::string FormatSvg(const Results& results) {
  std::vector<Chart> latencies;
  for (const Section& section : SectionsOf(results.rows)) {
    const std::vector<Chart> charts = ChartsOf(section, results.machine);
    if (charts.empty()) continue;
    Chart& chart = latencies.emplace_back(charts.front());
    chart.title = section.title;
    chart.subtitle = section.setting;
  }
  return DrawCharts(latencies);
}

}  // namespace tutti::core
