#include "diagnostics/profile/overview.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "diagnostics/profile/summary.h"
#include "diagnostics/report/bars.h"
#include "diagnostics/report/markup.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxLinesShown = 20;

using ProgramLine = std::pair<std::string, Overview::Program>;
using CallsLine = std::pair<std::string, Overview::Calls>;

std::string CoreHours(double seconds) {
  const double hours = seconds / 3600;
  return absl::StrFormat("%.*f", std::abs(hours) < 0.1 ? 5 : std::abs(hours) < 100 ? 2 : 0, hours);
}

std::string WithNoise(const Gain& gain) {
  return CoreHours(gain.seconds) + " +- " + CoreHours(gain.noise);
}

std::string VerdictOf(const ProgramLine& line) {
  const auto [seconds, noise] = line.second.gain;
  if (line.second.judged_runs == 0) return "";
  if (std::abs(seconds) <= noise) return "within the noise";
  return (seconds > 0 ? "gains " : "loses ") +
         FinePercent(std::abs(seconds) / line.second.native_seconds);
}

constexpr ColumnSpec<ProgramLine> kProgramColumns[] = {
    {"program", false, [](const ProgramLine& r) { return r.first; }},
    {"runs", true, [](const ProgramLine& r) { return absl::StrCat(r.second.runs); }},
    {"core-hours", true, [](const ProgramLine& r) { return CoreHours(r.second.seconds); }},
    {"in collectives", true,
     [](const ProgramLine& r) {
       return FinePercent(r.second.collective_seconds / r.second.seconds);
     }},
    {"compared", true, [](const ProgramLine& r) { return absl::StrCat(r.second.judged_runs); }},
    {"core-hours saved", true,
     [](const ProgramLine& r) {
       return r.second.judged_runs == 0 ? "" : WithNoise(r.second.gain);
     }},
    {"verdict", false, VerdictOf},
};

constexpr ColumnSpec<CallsLine> kCallsColumns[] = {
    {"call", false, [](const CallsLine& r) { return r.first; }},
    {"core-hours", true, [](const CallsLine& r) { return CoreHours(r.second.seconds); }},
    {"most of it in", false,
     [](const CallsLine& r) {
       const auto seconds = [](const auto& program) { return program.second; };
       return std::ranges::max_element(r.second.by_program, {}, seconds)->first;
     }},
};

// The largest gains and losses come first.
std::vector<ProgramLine> LinesOf(const std::map<std::string, Overview::Program>& programs) {
  std::vector<ProgramLine> lines(programs.begin(), programs.end());
  std::ranges::stable_sort(lines, std::greater(), [](const ProgramLine& line) {
    return std::pair(std::abs(line.second.gain.seconds), line.second.seconds);
  });
  return lines;
}

std::vector<CallsLine> LinesOf(const std::map<std::string, Overview::Calls>& calls) {
  std::vector<CallsLine> lines(calls.begin(), calls.end());
  std::ranges::stable_sort(lines, std::greater(),
                           [](const CallsLine& line) { return line.second.seconds; });
  lines.resize(std::min(lines.size(), kMaxLinesShown));
  return lines;
}

}  // namespace

void Overview::Add(const Profile& profile) {
  ++runs_;
  unfinished_runs_ += profile.finished ? 0 : 1;
  if (!profile.date.empty()) {
    dates_.insert(profile.date.substr(0, profile.date.find('T')));
    libraries_.insert("Tutti " + profile.tutti_version);
    if (!profile.native_mpi.empty()) libraries_.insert(profile.native_mpi);
  }
  Program& program = programs_[profile.program];
  ++program.runs;
  program.seconds += profile.run_seconds;
  if (const std::optional<Gain> gain = GainOf(profile.stretches)) {
    ++program.judged_runs;
    program.native_seconds += profile.run_seconds + gain->seconds / 2;
    program.gain.Add(*gain);
  }

  const auto add = [&](const CallKind& kind, double seconds) {
    program.collective_seconds += seconds;
    Calls& calls = calls_[LabelOf(kind)];
    calls.seconds += seconds;
    calls.by_program[profile.program] += seconds;
  };
  for (const auto& [key, tally] : profile.rows) add(key.kind, tally.seconds);
  for (const auto& [kind, tally] : profile.comparison) {
    if (tally.measured == 0) continue;
    for (const ComparedSide& side : {tally.tutti, tally.native})
      add(kind, static_cast<double>(side.calls) * side.mean_seconds / tally.measured);
  }
}

std::string Overview::Heading() const {
  return absl::StrCat("summary of ", Counted(runs_, "run"), " of ",
                      Counted(static_cast<int>(programs_.size()), "program"),
                      unfinished_runs_ == 0
                          ? ""
                          : absl::StrCat(" (", Counted(unfinished_runs_, "run"), " unfinished)"));
}

std::string Overview::Circumstances() const {
  if (dates_.empty()) return "The files name no library and no date.";
  return absl::StrCat(absl::StrJoin(libraries_, ", "), "; ", *dates_.begin(),
                      dates_.size() > 1 ? " to " + *dates_.rbegin() : "");
}

std::string Overview::Conclusion() const {
  Gain gain;
  double seconds = 0;
  for (const auto& [name, program] : programs_) {
    gain.Add(program.gain);
    seconds += program.native_seconds;
  }
  if (seconds == 0) return "No run has a verdict. Make some with --compare.";
  return absl::StrCat("In the compared runs, Tutti ", gain.seconds < 0 ? "costs " : "saves ",
                      WithNoise({std::abs(gain.seconds), gain.noise}), " of ", CoreHours(seconds),
                      " core-hours",
                      std::abs(gain.seconds) <= gain.noise ? ", which is within the noise." : ".");
}

std::string Overview::Text() const {
  return absl::StrCat(Heading(), "\n", Circumstances(), "\n",
                      TextTable(FillColumns<ProgramLine>(kProgramColumns, LinesOf(programs_))),
                      "\n", TextTable(FillColumns<CallsLine>(kCallsColumns, LinesOf(calls_))),
                      Conclusion(), "\n");
}

std::string Overview::Html() const {
  const std::vector<ProgramLine> programs = LinesOf(programs_);
  std::vector<Bar> gains;
  for (const auto& [name, program] : programs) {
    if (program.judged_runs == 0 || gains.size() == kMaxLinesShown) continue;
    gains.push_back(
        {name,
         {{program.gain.seconds < 0 ? "native" : "own", std::abs(program.gain.seconds)}},
         WithNoise(program.gain),
         program.gain.noise});
  }
  std::vector<Bar> times;
  for (const auto& [label, calls] : LinesOf(calls_))
    times.push_back({label, {{"own", calls.seconds}}, CoreHours(calls.seconds)});
  return absl::StrCat(
      PageHead("Tutti " + Heading(), kBarStyle), "<p class='note'>", Escaped(Circumstances()),
      "</p>\n<p>", Conclusion(), "</p>\n",
      BarChart("Core-hours that Tutti saves",
               "<span class='key own'></span>a gain<span class='key native'></span>a loss<span "
               "class='key noise'></span>the true figure lies here",
               gains),
      "<section><h2>Programs</h2>", HtmlTable(FillColumns<ProgramLine>(kProgramColumns, programs)),
      "</section>\n",
      BarChart("Core-hours inside calls", "They include waiting for late ranks.", times),
      "<footer>A rank counts as a core.</footer>\n</html>\n");
}

}  // namespace tutti::core
