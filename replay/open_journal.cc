#include "replay/open_journal.h"

#include <algorithm>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core::replay {
namespace {

template <class... Pieces>
absl::Status Refusal(const Pieces&... pieces) {
  return Error(Fault::kSetting, absl::StrCat(pieces...));
}

absl::Status CheckSettings(const Settings& settings, int ranks) {
  if (!settings.record.empty() && !settings.replay.empty()) {
    return Refusal("set only one of TUTTI_RECORD and TUTTI_REPLAY");
  }
  if (settings.record_payloads && settings.record.empty()) {
    return Refusal("TUTTI_RECORD_PAYLOADS needs TUTTI_RECORD");
  }
  if (settings.replay_rank && settings.replay.empty()) {
    return Refusal("TUTTI_REPLAY_RANK needs TUTTI_REPLAY");
  }
  if (settings.replay_rank && ranks != 1) {
    return Refusal("a rank is replayed alone in one process, but this job has ", ranks);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Journal>> Record(const Settings& settings, Interface interface,
                                              OutOfBand& out_of_band) {
  Header header = {.rank = out_of_band.rank(),
                   .ranks = out_of_band.size(),
                   .interface = interface,
                   .payloads = settings.record_payloads};
  const auto run = out_of_band.ExchangeOrFail(
      "", [](OutOfBand::Parts /*parts*/) { return absl::StrCat(std::random_device()()); });
  if (!run.ok()) return run.status();
  if (!absl::SimpleAtoi(*run, &header.run)) return Refusal("rank 0 is not recording");
  absl::StatusOr<Writer> writer = Writer::Create(settings.record, header);
  const absl::Status status = out_of_band.FailTogether(writer.status());
  if (status.ok()) return Journal(header, *std::move(writer));
  if (writer.ok()) writer->Discard();
  // The launcher may end the job as soon as one rank gives up.
  out_of_band.FailTogether(absl::OkStatus()).IgnoreError();
  return status;
}

absl::StatusOr<Reader> OpenFittingLog(const Settings& settings, Interface interface,
                                      const OutOfBand& out_of_band) {
  const std::string& folder = settings.replay;
  auto reader = Reader::Open(folder, settings.replay_rank.value_or(out_of_band.rank()));
  if (!reader.ok()) return reader;
  const Header& header = reader->header();
  if (header.interface != interface) {
    return Refusal(folder, " is the log of a program that uses ",
                   header.interface == Interface::kMpi ? "MPI" : "the C++ API",
                   ", which this one does not");
  }
  if (settings.replay_rank && header.payloads == 0) {
    return Refusal(folder, " has no payloads; record with --payloads to replay a rank alone");
  }
  if (!settings.replay_rank && header.ranks != out_of_band.size()) {
    return Refusal(folder, " is the log of ", header.ranks, " ranks, but this job has ",
                   out_of_band.size());
  }
  return reader;
}

absl::StatusOr<std::optional<Journal>> Replay(const Settings& settings, Interface interface,
                                              OutOfBand& out_of_band) {
  const absl::StatusOr<Reader> reader = OpenFittingLog(settings, interface, out_of_band);
  const auto compare = [&](OutOfBand::Parts runs) -> absl::StatusOr<std::string> {
    const auto stranger = std::ranges::find_if(runs, [&](auto& run) { return run != runs[0]; });
    if (stranger == runs.end()) return "";
    return Refusal("in ", settings.replay, ", the logs of ranks 0 and ", stranger - runs.begin(),
                   " come from different runs");
  };
  const auto agreed = out_of_band.ExchangeOrFail(
      reader.ok() ? absl::StatusOr<std::string>(absl::StrCat(reader->header().run))
                  : reader.status(),
      compare);
  if (!agreed.ok()) return agreed.status();
  return Journal(*reader, settings.replay_rank.has_value());
}

}  // namespace

absl::StatusOr<std::optional<Journal>> OpenJournal(const Settings& settings, Interface interface,
                                                   OutOfBand& out_of_band) {
  // The ranks have agreed on the settings, so they all take the same way.
  if (absl::Status status = CheckSettings(settings, out_of_band.size()); !status.ok()) {
    return status;
  }
  if (!settings.record.empty()) return Record(settings, interface, out_of_band);
  if (!settings.replay.empty()) return Replay(settings, interface, out_of_band);
  return std::nullopt;
}

}  // namespace tutti::core::replay
