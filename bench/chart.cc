#include "bench/chart.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/str_format.h"
#include "bench/table.h"
#include "diagnostics/report/markup.h"

namespace tutti::core {
namespace {

constexpr int kWidth = 520;
constexpr int kLeft = 60;
constexpr int kRight = kWidth - 30;
constexpr int kTop = 56;
constexpr int kBottom = 270;
constexpr int kLegendTop = kBottom + 44;
constexpr int kLegendLine = 18;
constexpr int kLetterWidth = 7;  // Generous, since the font is the reader's.
constexpr int kMinLabelGap = 52;

// From values to pixels.
struct Axis {
  double least;
  double most;
  double from;
  double to;

  double operator()(double value) const {
    return std::lerp(from, to,
                     least == most ? 0.5 : std::log(value / least) / std::log(most / least));
  }
};

// Round values that enclose the range: 1, 2 and 5 in each decade, or only 1 if that gives too many.
std::vector<double> TicksAround(double least, double most) {
  const std::vector<double> steps =
      most / least > 200 ? std::vector{1.0} : std::vector{1.0, 2.0, 5.0};
  std::vector<double> ticks;
  for (double exponent = std::floor(std::log10(least));; ++exponent) {
    for (const double step : steps) {
      const double tick = step * std::pow(10, exponent);
      if (tick <= least) ticks.clear();
      ticks.push_back(tick);
      if (tick >= most && ticks.size() > 1) return ticks;
    }
  }
}

class Drawing {
 public:
  explicit Drawing(const Chart& chart) : chart_(chart) {
    std::set<double> values;
    if (chart.is_ratio) values = {0.9, 1.1};
    for (const Curve& curve : chart.curves) {
      for (const Point& point : curve.points) {
        sizes_.insert(point.bytes);
        values.insert(point.value);
      }
    }
    ticks_ = TicksAround(*values.begin(), *values.rbegin());
    x_ = {static_cast<double>(*sizes_.begin()), static_cast<double>(*sizes_.rbegin()), kLeft,
          kRight};
    y_ = {ticks_.front(), ticks_.back(), kBottom, kTop};
    DrawTitles();
    DrawGrid();
    std::for_each(chart.curves.rbegin(), chart.curves.rend(), [&](auto& c) { DrawCurve(c); });
    DrawLegend();
  }

  const std::string& svg() const { return svg_; }
  int height() const { return height_; }

 private:
  void Text(double x, double y, const std::string& text, const std::string& attributes = "") {
    absl::StrAppendFormat(&svg_, "<text x='%.1f' y='%.1f' %s>%s</text>\n", x, y, attributes,
                          Escaped(text));
  }

  void Line(double x, double y, double to_x, double to_y, const char* color, int width = 1) {
    absl::StrAppendFormat(&svg_, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s' stroke-width='%d'/>\n",
                          x, y, to_x, to_y, color, width);
  }

  void DrawTitles() {
    Text(kLeft, 22, chart_.title, "font-size='15' font-weight='600' fill='#1c2330'");
    Text(kLeft, 40, chart_.subtitle);
    Text(-(kTop + kBottom) / 2.0, 14, chart_.unit, "transform='rotate(-90)' text-anchor='middle'");
  }

  void DrawGrid() {
    for (const double tick : ticks_) {
      Line(kLeft, y_(tick), kRight, y_(tick), chart_.is_ratio && tick == 1 ? "#5b6575" : "#e2e6ec");
      Text(kLeft - 8, y_(tick) + 4, absl::StrFormat("%g", tick), "text-anchor='end'");
    }
    double next_free = 0;
    for (const size_t bytes : sizes_) {
      const double x = x_(static_cast<double>(bytes));
      if (x < next_free) continue;
      Line(x, kTop, x, kBottom + 4, "#e2e6ec");
      Text(x, kBottom + 19, FormatSize(bytes), "text-anchor='middle'");
      next_free = x + kMinLabelGap;
    }
  }

  void DrawCurve(const Curve& curve) {
    std::string path;
    std::string dots;
    for (const auto [bytes, value] : curve.points) {
      const double x = x_(static_cast<double>(bytes));
      absl::StrAppendFormat(&path, "%.1f,%.1f ", x, y_(value));
      absl::StrAppendFormat(
          &dots, "<circle cx='%.1f' cy='%.1f' r='3'><title>%s, %s: %s</title></circle>\n", x,
          y_(value), Escaped(curve.name), FormatSize(bytes), Rounded(value));
    }
    absl::StrAppendFormat(
        &svg_,
        "<g fill='%s'><polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>\n%s</g>\n",
        curve.color, path, curve.color, dots);
  }

  void DrawLegend() {
    int x = kLeft;
    int y = kLegendTop;
    for (const Curve& curve : chart_.curves) {
      const int width = 22 + kLetterWidth * static_cast<int>(curve.name.size());
      if (x > kLeft && x + width > kWidth) {
        x = kLeft;
        y += kLegendLine;
      }
      Line(x, y - 4, x + 16, y - 4, curve.color, 3);
      Text(x + 22, y, curve.name);
      x += width + 12;
    }
    height_ = y + kLegendLine;
  }

  const Chart& chart_;
  std::set<size_t> sizes_;
  std::vector<double> ticks_;
  Axis x_;
  Axis y_;
  std::string svg_;
  int height_ = 0;
};

}  // namespace

std::string DrawCharts(std::span<const Chart> charts) {
  std::string body;
  int top = 0;
  int bottom = 0;
  for (size_t i = 0; i < charts.size(); ++i) {
    if (i % 2 == 0) top = bottom;
    const Drawing drawing(charts[i]);
    absl::StrAppendFormat(&body, "<g transform='translate(%d %d)'>\n%s</g>\n", i % 2 * kWidth, top,
                          drawing.svg());
    bottom = std::max(bottom, top + drawing.height());
  }
  return absl::StrFormat(
      "<svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d' viewBox='0 0 %1$d %2$d' "
      "font-family='system-ui, sans-serif' font-size='12' fill='#5b6575'>\n"
      "<rect width='100%%' height='100%%' fill='#fff'/>\n%3$s</svg>\n",
      kWidth * std::min<size_t>(charts.size(), 2), bottom, body);
}

}  // namespace tutti::core
