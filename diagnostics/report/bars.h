// Horizontal bars for a page.
#pragma once

#include <string>
#include <vector>

namespace tutti::core {

// For PageHead. It has the styles `own`, `late` and `native`, and `key` and `noise` for a legend.
extern const char kBarStyle[];

struct Bar {
  struct Part {
    const char* style;
    double length;
  };

  std::string label;
  std::vector<Part> parts;
  std::string figure;
  double noise = 0;  // A whisker reaches so far to either side of the bar's end.
};

// All bars have one scale. `legend` is HTML.
std::string BarChart(const char* title, const char* legend, const std::vector<Bar>& bars);

}  // namespace tutti::core
