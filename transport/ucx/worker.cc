#include "transport/ucx/worker.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/headroom.h"
#include "base/lifeline.h"
#include "base/tcp.h"
#include "transport/ucx/user_config.h"

namespace tutti::core {
namespace {

using Context = decltype(UcxWorker::context);

// A packet and UCX's headers fit one of its segments, so UCX neither cuts nor reassembles it.
constexpr size_t kPacketBytes = (8 << 10) - 256;
constexpr size_t kTcpPacketBytes = 256 << 10;
// Less headroom would do, but this puts UCX's receive buffer in mid-page. At the start of one,
// where large user buffers lie too, a transfer took twice as long on an AMD EPYC.
constexpr size_t kTcpSegmentBytes = kTcpPacketBytes + 1024;

constexpr int kDescriptorsForContext = 16;
constexpr int kDescriptorsPerInterface = 4;
constexpr int kSocketsPerPeer = 2;
constexpr size_t kUcxMebibytes = 128;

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

constexpr bool kForced = true;

struct Option {
  std::string variable;  // Without "UCX_".
  std::string value;
  bool forced = false;  // Otherwise the user's own value wins.
};

// The kernel answers keepalive probes, so a stopped process passes for alive and a cut link does
// not.
void AddTcpKeepalive(double timeout_seconds, std::vector<Option>& options) {
  const KeepaliveSchedule schedule(timeout_seconds);
  const std::string interval = std::to_string(schedule.interval_seconds) + "s";
  options.push_back({"TCP_KEEPIDLE", interval});
  options.push_back({"TCP_KEEPINTVL", interval});
  options.push_back({"TCP_KEEPCNT", std::to_string(schedule.probes)});
}

// A cache that misses an unmap sends the bytes of pages that the program no longer has.
void AddRegistrationCacheOptions(const Fabric& fabric, std::vector<Option>& options) {
  if (UcxHearsOfUnmaps()) return;
  options.push_back({"RCACHE_ENABLE", "n", kForced});
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  ucx.ucp_get_version(&major, &minor, &release);
  // Before 1.15 each verbs device has a cache of its own.
  if ((fabric.rdma || fabric.datagrams) && major == 1 && minor < 15) {
    options.push_back({"REG_METHODS", "direct", kForced});
  }
}

// The user's UCX_TLS without shared memory. UCX cannot use that for peers whose failure it reports,
// but would still make System V segments that the whole group may write.
std::string NetworkTransports() {
  const std::string given = UserSetting("TLS").value_or("all");
  if (given == "all") return "^sm";
  if (given.starts_with('^')) return given + ",sm";
  std::vector<std::string> names = absl::StrSplit(given, ',');
  for (const char* shared : {"sm", "shm", "mm", "sysv", "posix"}) std::erase(names, shared);
  return absl::StrJoin(names, ",");
}

std::vector<Option> OptionsFor(const Fabric& fabric, const Settings& settings) {
  // On an RDMA fabric only UCX's own probes show that a silent peer has died. Over TCP they would
  // put data in flight, which stops the kernel's.
  std::vector<Option> options = {{"KEEPALIVE_INTERVAL", fabric.tcp_alone() ? "inf" : "1s"}};
  if (fabric.has_network()) options.push_back({"TLS", NetworkTransports(), kForced});
  if (fabric.tcp) {
    // A sender sizes its messages by its own receive buffer, so all ranks have the same.
    options.push_back({"TCP_RX_SEG_SIZE", std::to_string(kTcpSegmentBytes)});
    options.push_back({"TCP_CONN_NB", "y"});  // Or a send could block in connect(2).
    if (settings.link_timeout_seconds > 0) AddTcpKeepalive(settings.link_timeout_seconds, options);
  }
  if (fabric.rdma) options.push_back({"MAX_RMA_RAILS", "4"});  // Or a get uses one device.
  AddRegistrationCacheOptions(fabric, options);
  if (fabric.tcp_alone()) {
    // A copying send counts as complete while part of it may still wait for room in the socket.
    options.push_back({"ZCOPY_THRESH", "1"});
  }
  return options;
}

// Old versions of UCX want a transport's option without its prefix, and new ones with it. UCP only
// warns of a wrong name, and later; so ask the layer below, with an option that both have.
bool NamesHavePrefixes() {
  uct_component_h* components = nullptr;
  unsigned count = 0;
  if (ucx.uct_query_components(&components, &count) != UCS_OK) return false;
  const std::unique_ptr<uct_component_h, Releaser<&UcxFunctions::uct_release_component_list>> owner(
      components);
  return std::any_of(components, components + count, [](uct_component_h component) {
    uct_component_attr_t attributes = {.field_mask = UCT_COMPONENT_ATTR_FIELD_NAME};
    if (ucx.uct_component_query(component, &attributes) != UCS_OK) return false;
    if (std::string_view(attributes.name) != "tcp") return false;
    uct_md_config_t* config = nullptr;
    if (ucx.uct_md_config_read(component, nullptr, nullptr, &config) != UCS_OK) return false;
    const bool taken = ucx.uct_config_modify(config, "TCP_AF_PRIO", "inet") == UCS_OK;
    ucx.uct_config_release(config);
    return taken;
  });
}

std::string NameFor(const std::string& variable) {
  constexpr std::string_view kPrefix = "TCP_";
  static const bool keep_prefix = NamesHavePrefixes();
  return keep_prefix || !variable.starts_with(kPrefix) ? variable : variable.substr(kPrefix.size());
}

absl::StatusOr<Context> OpenContext(const std::vector<Option>& options, uint64_t features,
                                    const JobSize& size) {
  ucp_config_t* config = nullptr;
  ucs_status_t status = ucx.ucp_config_read(nullptr, nullptr, &config);
  if (status != UCS_OK) return UcxError("cannot read the UCX_ variables", status);
  const std::unique_ptr<ucp_config_t, Releaser<&UcxFunctions::ucp_config_release>> owner(config);
  for (const auto& [variable, value, forced] : options) {
    if (!forced && IsSetByUser(variable)) continue;
    status = ucx.ucp_config_modify(config, NameFor(variable).c_str(), value.c_str());
    if (status != UCS_OK) return UcxError("cannot set UCX_" + variable, status);
  }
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
      OpenContext({{"RCACHE_ENABLE", "n", kForced}}, /*features=*/0, {});
  if (!context.ok()) return context.status();
  char* text = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&text, &size);
  if (stream == nullptr) return ErrnoError("cannot list UCX's transports");
  ucx.ucp_context_print_info(context->get(), stream);
  std::fclose(stream);
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  Fabric fabric;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const auto is = [word](const char* transport) { return absl::StartsWith(word, transport); };
    const bool rdma = is("rc_") || is("dc_") || is("srd/") || is("ugni_rdma/");
    fabric.tcp |= is("tcp/");
    fabric.rdma |= rdma;
    fabric.datagrams |= is("ud_");
    fabric.efa |= is("srd/");
    if (rdma || is("tcp/") || is("ud_")) ++fabric.interfaces;
  }
  fabric.misses_faster_device = fabric.tcp_alone() && HasUnclaimedVerbsDevice();
  fabric.tcp_segment = UserSetting("TCP_RX_SEG_SIZE").value_or("");
  return fabric;
}

void SuitTraitsTo(const JobFabric& job, const Settings& settings, WireTraits& traits) {
  traits.packet_bytes = job.tcp_alone ? kTcpPacketBytes : kPacketBytes;
  traits.rdma &= job.rdma || settings.rdma == Toggle::kOn;
}

absl::StatusOr<UcxWorker> OpenUcxWorker(const Settings& settings, const Fabric& own,
                                        const JobSize& size) {
  const int sockets = own.tcp_alone() ? kSocketsPerPeer * size.peers : 0;
  const absl::Status room =
      CheckRoomForUcx(kDescriptorsForContext + kDescriptorsPerInterface * own.interfaces + sockets);
  if (!room.ok()) return room;
  UcxWorker worker;
  worker.traits.rdma = settings.rdma == Toggle::kAuto ? own.rdma : settings.rdma == Toggle::kOn;
  worker.traits.registers_sources = own.rdma || own.datagrams || worker.traits.rdma;
  worker.detects_failures = own.has_network() && !own.efa;

  const uint64_t features =
      (worker.traits.rdma ? UCP_FEATURE_RMA : 0) | (own.efa ? 0 : UCP_FEATURE_WAKEUP);
  absl::StatusOr<Context> context = OpenContext(OptionsFor(own, settings), features, size);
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
  std::string address = HostName() + '\0';
  address.append(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
  ucx.ucp_worker_release_address(worker.handle.get(), attributes.address);
  return address;
}

std::string HostIn(const std::string& address) { return address.substr(0, address.find('\0')); }

const ucp_address_t* UcpAddressIn(const std::string& address) {
  return reinterpret_cast<const ucp_address_t*>(&address[address.find('\0') + 1]);
}

absl::Status UcxError(std::string_view action, ucs_status_t status) {
  return Error(Fault::kSystem, "UCX " + std::string(action) + ": " + ucx.ucs_status_string(status));
}

}  // namespace tutti::core
