// Curves over message sizes, on logarithmic axes, as SVG.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace tutti::core {

struct Point {
  size_t bytes;
  double value;  // Both are above 0.
};

struct Curve {
  std::string name;
  const char* color;
  std::vector<Point> points;  // By rising size.
};

struct Chart {
  std::string title;
  std::string subtitle;
  std::string unit;
  std::vector<Curve> curves;  // The first is drawn on top.
  bool is_ratio = false;      // Then the axis includes 1 and stresses it.
};

// One <svg> element that needs no style sheet, with up to two charts in a row.
std::string DrawCharts(std::span<const Chart> charts);

}  // namespace tutti::core
