#include "transport/ucx/worker.h"

#include <sys/mman.h>

#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/headroom.h"
#include "base/process_status.h"
#include "base/tcp.h"
#include "transport/ucx/options.h"
#include "transport/ucx/user_config.h"

namespace tutti::core {
namespace {

using Context = decltype(UcxWorker::context);

constexpr int kDescriptorsForContext = 16;
constexpr int kDescriptorsPerInterface = 4;
constexpr int kSocketsPerPeer = 2;
constexpr size_t kUcxMebibytes = 128;
constexpr size_t kPinnedMebibytesPerInterface = 8;

// UCX aborts, or hangs, if it runs out of either.
absl::Status CheckRoomForUcx(int descriptors) {
  if (!CanOpenDescriptors(descriptors)) {
    return Error(Fault::kLimit, absl::StrCat("UCX needs ", descriptors,
                                             " descriptors, and fewer are left (ulimit -n)"));
  }
  if (CanMap(kUcxMebibytes << 20)) return absl::OkStatus();
  return Error(Fault::kLimit, absl::StrCat("UCX needs ", kUcxMebibytes,
                                           " MiB of address space, and less is left (ulimit -v)"));
}

// The kernel holds pinned pages to the same limit and privilege as locked ones. UCX would find out
// only once its worker is in use, and then try for ever.
absl::Status CheckRoomToPin(size_t mebibytes) {
  const size_t bytes = (StatusField("self", "VmPin") << 10) + (mebibytes << 20);
  void* trial = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool allowed = trial != MAP_FAILED && mlock2(trial, bytes, MLOCK_ONFAULT) == 0;
  if (trial != MAP_FAILED) munmap(trial, bytes);
  if (allowed) return absl::OkStatus();
  return Error(Fault::kLimit,
               absl::StrCat("UCX needs to pin ", mebibytes, " MiB, and less is left (ulimit -l)"));
}

absl::StatusOr<Context> OpenContext(const std::vector<UcxOption>& options, uint64_t features,
                                    const JobSize& size) {
  ucp_config_t* config = nullptr;
  ucs_status_t status = ucx.ucp_config_read(nullptr, nullptr, &config);
  if (status != UCS_OK) return UcxError("cannot read the UCX_ variables", status);
  const Owned<ucp_config_t, &UcxFunctions::ucp_config_release> owner(config);
  if (absl::Status applied = Apply(options, config); !applied.ok()) return applied;
  // By these two UCX decides between a queue pair for each peer and a transport that scales.
  const ucp_params_t parameters = {.field_mask = UCP_PARAM_FIELD_FEATURES |
                                                 UCP_PARAM_FIELD_ESTIMATED_NUM_EPS |
                                                 UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
                                   .features = UCP_FEATURE_AM | features,
                                   .estimated_num_eps = static_cast<size_t>(size.ranks),
                                   .estimated_num_ppn = static_cast<size_t>(size.ranks_on_host)};
  ucp_context_h context = nullptr;
  status = ucx.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &parameters, config, &context);
  if (status != UCS_OK) return UcxError("cannot start; check UCX_TLS and UCX_NET_DEVICES", status);
  return Context(context);
}

absl::Status MakeWorker(ucp_context_h context, WorkerHandle& worker) {
  const ucp_worker_params_t parameters = {
      .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_FLAGS,
      .thread_mode = UCS_THREAD_MODE_SERIALIZED,
      .flags = UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK};
  ucp_worker_h handle = nullptr;
  const ucs_status_t status = ucx.ucp_worker_create(context, &parameters, &handle);
  if (status != UCS_OK) return UcxError("cannot make a worker", status);
  worker.reset(handle);
  return absl::OkStatus();
}

}  // namespace

// UCX 1.13 tells its transports only in print, as " transport/device".
absl::StatusOr<Fabric> SurveyFabric() {
  if (absl::Status room = CheckRoomForUcx(kDescriptorsForContext); !room.ok()) return room;
  if (absl::Status loaded = LoadUcx(); !loaded.ok()) return loaded;
  // A cache would make UCX install its hooks.
  const absl::StatusOr<Context> context =
      OpenContext({{"RCACHE_ENABLE", "n", /*forced=*/true}}, /*features=*/0, {});
  if (!context.ok()) return context.status();
  const std::string text =
      PrintedBy([&](FILE* stream) { ucx.ucp_context_print_info(context->get(), stream); });
  Fabric fabric;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const auto is = [word](const char* transport) { return absl::StartsWith(word, transport); };
    const bool rdma = is("rc_") || is("dc_") || is("srd/") || is("ugni_rdma/");
    fabric.tcp |= is("tcp/");
    fabric.rdma |= rdma;
    fabric.datagrams |= is("ud_");
    fabric.efa |= is("srd/");
    if (is("tcp/")) ++fabric.tcp_interfaces;
    if (rdma || is("ud_")) ++fabric.verbs_interfaces;
  }
  fabric.caches_registrations = UcxHearsOfUnmaps();
  fabric.misses_faster_device = fabric.tcp_alone() && HasUnclaimedVerbsDevice();
  fabric.tcp_segment = UserSetting("TCP_RX_SEG_SIZE").value_or("");
  return fabric;
}

void SuitTraitsTo(const JobFabric& job, const Settings& settings, WireTraits& traits) {
  traits.packet_bytes = job.tcp_alone ? kUcxTcpPacketBytes : kUcxPacketBytes;
  traits.rdma &= job.rdma || settings.rdma == Toggle::kOn;
}

absl::StatusOr<UcxWorker> OpenUcxWorker(const Settings& settings, const Fabric& own,
                                        const JobSize& size) {
  const int interfaces = own.tcp_interfaces + own.verbs_interfaces;
  const int sockets = own.tcp_alone() ? kSocketsPerPeer * size.peers : 0;
  absl::Status room =
      CheckRoomForUcx(kDescriptorsForContext + kDescriptorsPerInterface * interfaces + sockets);
  if (own.has_verbs())
    room.Update(CheckRoomToPin(kPinnedMebibytesPerInterface * own.verbs_interfaces));
  if (!room.ok()) return room;

  UcxWorker worker;
  worker.traits.rdma =
      settings.rdma == Toggle::kAuto ? own.suits_rdma() : settings.rdma == Toggle::kOn;
  worker.traits.registers_sources = worker.traits.rdma;
  worker.detects_failures = own.has_network() && !own.efa;
  if (own.has_verbs()) worker.lifeline.emplace();

  const uint64_t features =
      (worker.traits.rdma ? UCP_FEATURE_RMA : 0) | (own.efa ? 0 : UCP_FEATURE_WAKEUP);
  absl::StatusOr<Context> context =
      OpenContext(OptionsFor(own, settings, worker.traits.rdma), features, size);
  if (!context.ok()) return context.status();
  worker.context = *std::move(context);

  absl::Status made = MakeWorker(worker.context.get(), worker.handle);
  if (made.ok() && own.tcp_alone())
    made = MakeWorker(worker.context.get(), worker.keepalive_worker);
  if (!made.ok()) return made;
  if (own.efa) return worker;
  const ucs_status_t status =
      ucx.ucp_worker_get_efd(worker.handle.get(), &worker.wakeup_descriptor);
  if (status != UCS_OK) return UcxError("cannot get a wake-up descriptor", status);
  return worker;
}

absl::StatusOr<std::string> WorkerAddressOf(const UcxWorker& worker) {
  ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
  const ucs_status_t status = ucx.ucp_worker_query(worker.handle.get(), &attributes);
  if (status != UCS_OK) return UcxError("cannot get the worker's address", status);
  const std::string ucp(reinterpret_cast<const char*>(attributes.address),
                        attributes.address_length);
  ucx.ucp_worker_release_address(worker.handle.get(), attributes.address);
  return ByteWriter().Put(HostName(), worker.lifeline ? worker.lifeline->port() : 0, ucp).bytes();
}

WorkerAddress::WorkerAddress(std::string_view encoded) {
  ByteReader(encoded).Get(host, lifeline_port, ucp);
}

}  // namespace tutti::core
