#include "bench/link_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace tutti::core {
namespace {

constexpr size_t kMaxLatencyBoundBytes = 256;
constexpr size_t kMinBandwidthBoundBytes = 256 << 10;

bool ShowsLink(const Row& row) {
  const Case& what = row.what;
  return row.is_default() && row.tutti.correct && what.shape.hosts > 1 && !what.shape.crowded &&
         row.choice.algorithm->in_stages && IsSelectedBySize(what.collective);
}

double SquaredLog(double ratio) { return std::pow(std::log(ratio), 2); }

double Misfit(const Link& link, std::span<const Row* const> rows) {
  // Among few hosts the gap hardly shows, and then keeps its usual share of the latency.
  constexpr double kWeightOfUsual = 0.01;
  constexpr Link kUsual;
  double sum = kWeightOfUsual *
               SquaredLog(link.gap_us / link.latency_us * kUsual.latency_us / kUsual.gap_us);
  for (const Row* row : rows) {
    const Case& what = row->what;
    sum +=
        SquaredLog(PlanNetwork(what.collective, what.bytes, what.shape, link, /*radix=*/0).micros /
                   row->tutti.median_us);
  }
  return sum;
}

}  // namespace

std::optional<Link> FitLink(std::span<const Row> rows) {
  std::vector<const Row*> telling;
  for (const Row& row : rows) {
    if (ShowsLink(row)) telling.push_back(&row);
  }
  if (telling.empty()) return std::nullopt;
  const auto [least, most] =
      std::ranges::minmax(telling, {}, [](const Row* row) { return row->what.bytes; });
  if (least->what.bytes > kMaxLatencyBoundBytes || most->what.bytes < kMinBandwidthBoundBytes)
    return std::nullopt;

  // A pattern search, by ever finer factors.
  constexpr int kFactors = 8;
  constexpr int kMovesPerFactor = 10;
  constexpr double kLeastMicros = 0.01;
  Link link;
  for (int move = 0; move < kFactors * kMovesPerFactor; ++move) {
    const int halvings = move / kMovesPerFactor;
    const double factor = std::exp2(std::exp2(-halvings));
    const std::array changes = {1.0, factor, 1 / factor};
    std::vector<std::pair<double, Link>> around;
    for (const double latency : changes) {
      for (const double gap : changes) {
        for (const double rate : changes) {
          const Link other = {link.latency_us * latency, link.gap_us * gap,
                              link.bytes_per_us * rate};
          if (std::min(other.latency_us, other.gap_us) >= kLeastMicros)
            around.emplace_back(Misfit(other, telling), other);
        }
      }
    }
    link = std::ranges::min(around, {}, &std::pair<double, Link>::first).second;
  }
  return link;
}

}  // namespace tutti::core
