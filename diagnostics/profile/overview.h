// What many runs come to: which programs gain or lose, and which calls take the time.
#pragma once

#include <map>
#include <set>
#include <string>

#include "diagnostics/profile/profile.h"

namespace tutti::core {

// Its times are sums over ranks.
class Overview {
 public:
  struct Program {
    int runs = 0;
    double seconds = 0;
    double collective_seconds = 0;
    int judged_runs = 0;  // The comparisons with a verdict. The rest is about those.
    double native_seconds = 0;
    Gain gain;
  };

  struct Calls {
    double seconds = 0;
    std::map<std::string, double> by_program;
  };

  void Add(const Profile& profile);

  int runs() const { return runs_; }
  std::string Text() const;
  std::string Html() const;

 private:
  std::string Heading() const;
  std::string Circumstances() const;
  std::string Conclusion() const;

  int runs_ = 0;
  int unfinished_runs_ = 0;
  std::set<std::string> dates_;
  std::set<std::string> libraries_;
  std::map<std::string, Program> programs_;
  std::map<std::string, Calls> calls_;  // By label.
};

}  // namespace tutti::core
