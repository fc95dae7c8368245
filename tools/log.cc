#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "replay/reader.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

// A line for each call, and below it what came of it. The pieces of a payload make one line.
void PrintEvents(replay::Reader& reader) {
  replay::Tick clock = 0;
  size_t payload = 0;
  bool finished = false;
  while (const std::optional<replay::Event> event = reader.Next()) {
    if (const auto* data = std::get_if<replay::Data>(&*event)) {
      payload += data->bytes.size();
      continue;
    }
    finished = std::holds_alternative<replay::End>(*event);
    const replay::Tick ticks = TicksOf(*event);
    absl::PrintF("%8s  %s%s%s\n", ticks != 0 ? absl::StrCat(clock + 1) : "",
                 ticks != 0 || finished ? "" : "  ", Describe(*event),
                 payload != 0 ? absl::StrCat(" payload=", payload) : "");
    clock += ticks;
    payload = 0;
  }
  if (!finished) absl::PrintF("%8s  the log ends before the run did\n", "");
}

void Print(replay::Reader& reader) {
  const replay::Header& header = reader.header();
  absl::PrintF("rank %d of %d: %s, %s, format %d\n", header.rank, header.ranks,
               header.interface == replay::Interface::kMpi ? "MPI" : "C++ API",
               header.payloads != 0 ? "with payloads" : "events only", header.version);
  PrintEvents(reader);
}

int LogMain(CommandLine& line) {
  std::string folder;
  std::optional<int> only;
  line.AddText({"folder", "DIR", "The folder that --record filled; required."}, folder);
  line.AddNumber({"--rank", "R", "Print this rank's events alone."}, only, 0);
  if (const std::optional<int> status = line.Parse()) return *status;
  if (folder.empty()) return line.Refuse("give the folder of a log");

  for (int rank = only.value_or(0);; ++rank) {
    absl::StatusOr<replay::Reader> reader = replay::Reader::Open(folder, rank);
    if (!reader.ok()) return Fail(reader.status());
    Print(*reader);
    if (only || rank + 1 == reader->header().ranks) return EXIT_SUCCESS;
  }
}

}  // namespace

extern const Subcommand kLog = {
    .name = "log",
    .summary = "Print the events of a recorded run.",
    .examples =
        "  tutti log log\n"
        "  tutti log --rank 2 log | tail",
    .run = LogMain,
};

}  // namespace tutti::core
