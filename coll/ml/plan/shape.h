// What all ranks of a team know alike about where it runs.
#pragma once

namespace tutti::core {

struct Shape {
  int ranks_per_host() const { return (ranks + hosts - 1) / hosts; }

  int ranks = 1;
  int hosts = 1;
  bool crowded = false;  // Some rank's machine has more ranks than cores.
  int fewest_on_a_host = ranks / hosts;
  // How many such teams its hosts have room for. Programs cut their world into like parts, which
  // then use a link at the same time.
  int teams_per_link = 1;
};

}  // namespace tutti::core
