#include "transport/ucx/ucx_transport.h"

#include "absl/strings/str_cat.h"
#include "base/bytes.h"
#include "base/error.h"
#include "transport/ucx/address_table.h"
#include "transport/ucx/fabric.h"
#include "transport/ucx/ucx_wire.h"
#include "transport/ucx/worker.h"

namespace tutti::core {
namespace {

// This rank's fabric and address. The worker depends on no other rank's fabric.
absl::StatusOr<std::string> Introduce(const Settings& settings, const JobSize& size,
                                      UcxAttempt attempt, UcxWorker& worker) {
  absl::StatusOr<Fabric> fabric = SurveyFabric();
  if (!fabric.ok()) return fabric.status();
  if (attempt == UcxAttempt::kTcpOrNothing) {
    if (!fabric->tcp) return Error(Fault::kSystem, "UCX has no TCP device");
    fabric->rdma = fabric->datagrams = fabric->efa = false;
    fabric->verbs_interfaces = 0;
  }
  absl::StatusOr<UcxWorker> opened = OpenUcxWorker(settings, *fabric, size);
  if (!opened.ok()) return opened.status();
  worker = *std::move(opened);
  absl::StatusOr<std::string> address = WorkerAddressOf(worker);
  if (!address.ok()) return address;
  return ByteWriter().Put(fabric->Encode(), *address).bytes();
}

// What the fabrics have in common, and then the table of addresses.
absl::StatusOr<std::string> Compile(OutOfBand::Parts parts, bool has_alternative) {
  std::vector<std::string> fabrics(parts.size());
  std::vector<std::string> addresses(parts.size());
  for (size_t r = 0; r < parts.size(); ++r) ByteReader(parts[r]).Get(fabrics[r], addresses[r]);
  const absl::StatusOr<JobFabric> job = AgreeOnFabric(fabrics);
  if (!job.ok()) return job.status();
  if (has_alternative && job->misses_faster_device) {
    return Error(Fault::kSystem, "UCX would not use the machine's fastest network");
  }
  return ByteWriter().Put(*job).bytes() + AddressTable::Encode(addresses);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Wire>> OpenUcxWire(const Settings& settings, int ranks_on_host,
                                                  UcxAttempt attempt, OutOfBand& out_of_band,
                                                  HostLink& link) {
  const bool has_alternative = attempt == UcxAttempt::kBeforeNative;
  const auto on_this_rank = [&](const absl::Status& error) {
    return Error(FaultOf(error), absl::StrCat("rank ", out_of_band.rank(), ": ", MessageOf(error)));
  };
  const auto summarize = [has_alternative](OutOfBand::Parts all) {
    return JudgeOutcomes(all,
                         [&](OutOfBand::Parts parts) { return Compile(parts, has_alternative); });
  };
  // Most programs talk to few ranks, but an alltoall would end the job.
  const JobSize size = {out_of_band.size(), ranks_on_host,
                        /*peers=*/has_alternative ? out_of_band.size() - ranks_on_host : 1};
  UcxWorker worker;
  absl::StatusOr<std::string> summary =
      out_of_band.Exchange(EncodeOutcome(Introduce(settings, size, attempt, worker)), summarize,
                           /*reads=*/!link.connected() || link.leads());
  std::string bytes = summary.ok() ? *std::move(summary) : EncodeOutcome(summary);
  absl::StatusOr<SharedText> shared =
      link.connected() ? link.ShareText(bytes) : SharedText::Own(std::move(bytes));
  if (!shared.ok()) return on_this_rank(shared.status());
  const absl::StatusOr<std::string_view> verdict = DecodeOutcome(shared->text);
  if (!verdict.ok()) return verdict.status();

  JobFabric job;
  ByteReader(*verdict).Get(job);
  SuitTraitsTo(job, settings, worker.traits);
  shared->text = verdict->substr(sizeof job);
  auto wire = std::make_unique<UcxWire>(std::move(worker), AddressTable(*std::move(shared)));
  const std::chrono::seconds patience(attempt == UcxAttempt::kTcpOrNothing ? 60 : 10);
  const absl::Status opened = wire->Open((out_of_band.rank() + 1) % out_of_band.size(),
                                         settings.link_timeout_seconds, patience);
  if (!opened.ok()) return on_this_rank(opened);
  return wire;
}

}  // namespace tutti::core
