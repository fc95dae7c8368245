#include "transport/ucx/options.h"

#include <algorithm>
#include <array>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/lifeline.h"
#include "transport/ucx/user_config.h"

namespace tutti::core {
namespace {

using Options = std::vector<UcxOption>;

constexpr bool kForced = true;

// Less headroom would do, but this puts UCX's receive buffer in mid-page. At the start of one,
// where large user buffers lie too, a transfer took twice as long on an AMD EPYC.
constexpr size_t kTcpSegmentBytes = kUcxTcpPacketBytes + 1024;

void AddTcpOptions(double timeout_seconds, Options& options) {
  // A sender sizes its messages by its own receive buffer, so all ranks have the same.
  options.push_back({"TCP_RX_SEG_SIZE", std::to_string(kTcpSegmentBytes)});
  options.push_back({"TCP_CONN_NB", "y"});  // Or a send could block in connect(2).
  if (timeout_seconds <= 0) return;
  // The kernel answers these probes, so a stopped process passes for alive and a cut link does not.
  const KeepaliveSchedule schedule(timeout_seconds);
  const std::string interval = std::to_string(schedule.interval_seconds) + "s";
  options.push_back({"TCP_KEEPIDLE", interval});
  options.push_back({"TCP_KEEPINTVL", interval});
  options.push_back({"TCP_KEEPCNT", std::to_string(schedule.probes)});
}

// Unless the user has set it for any of UCX's verbs transports.
void AddVerbsOption(const std::string& family, const std::string& name, const char* value,
                    Options& options) {
  const auto is_set = [&](const char* prefix) {
    return (family == "IB_" || absl::StartsWith(prefix, family)) && IsSetByUser(prefix + name);
  };
  if (std::ranges::none_of(std::array{"", "RC_", "RC_VERBS_", "RC_MLX5_", "DC_", "DC_MLX5_", "UD_",
                                      "UD_VERBS_", "UD_MLX5_"},
                           is_set)) {
    options.push_back({family + name, value});
  }
}

void AddVerbsOptions(const Fabric& fabric, Options& options) {
  // UCX's own sizes pin 76 MB for each worker. A full receive queue only makes a sender try again.
  AddVerbsOption("IB_", "RX_QUEUE_LEN", "512", options);
  AddVerbsOption("IB_", "RX_BUFS_GROW", "128", options);
  AddVerbsOption("IB_", "TX_BUFS_GROW", "128", options);
  // Connections are set up over UD, which the peer's process must answer. A stopped one does not.
  if (fabric.datagrams) AddVerbsOption("UD_", "TIMEOUT", "10000000s", options);
}

// A cache that misses an unmap sends the bytes of pages that the program no longer has.
void SwitchOffRegistrationCache(const Fabric& fabric, Options& options) {
  options.push_back({"RCACHE_ENABLE", "n", kForced});
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  ucx.ucp_get_version(&major, &minor, &release);
  // Before 1.15 each verbs device has a cache of its own.
  if (fabric.has_verbs() && major == 1 && minor < 15) {
    options.push_back({"REG_METHODS", "direct", kForced});
  }
}

bool HasOption(const std::string& name) {
  ucp_config_t* config = nullptr;
  if (ucx.ucp_config_read(nullptr, nullptr, &config) != UCS_OK) return false;
  const Owned<ucp_config_t, &UcxFunctions::ucp_config_release> owner(config);
  const std::string all = PrintedBy(
      [&](FILE* stream) { ucx.ucp_config_print(config, stream, "", UCS_CONFIG_PRINT_CONFIG); });
  return absl::StrContains(all, "UCX_" + name + "=");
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

// Old versions of UCX want a transport's option without its prefix, and new ones with it. UCP only
// warns of a wrong name, and later; so ask the layer below, with an option that both have.
bool NamesHavePrefixes() {
  uct_component_h* components = nullptr;
  unsigned count = 0;
  if (ucx.uct_query_components(&components, &count) != UCS_OK) return false;
  const Owned<uct_component_h, &UcxFunctions::uct_release_component_list> owner(components);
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

}  // namespace

Options OptionsFor(const Fabric& fabric, const Settings& settings, bool rdma) {
  // UCX's own probes would take a stopped rank for dead. Over TCP they would also put data in
  // flight, which stops the kernel's.
  Options options = {{"KEEPALIVE_INTERVAL", "inf"}};
  if (fabric.has_network()) {
    options.push_back({"TLS", fabric.tcp_alone() ? "tcp" : NetworkTransports(), kForced});
  }
  if (fabric.tcp) AddTcpOptions(settings.link_timeout_seconds, options);
  if (fabric.has_verbs()) AddVerbsOptions(fabric, options);
  if (!fabric.caches_registrations) SwitchOffRegistrationCache(fabric, options);
  // Or a get uses one device.
  if (rdma && HasOption("MAX_RMA_RAILS")) options.push_back({"MAX_RMA_RAILS", "4"});
  // A copying send counts as complete while part of it may still wait for room in the socket.
  if (fabric.tcp_alone()) options.push_back({"ZCOPY_THRESH", "1"});
  // Above any packet, so that UCX copies those instead of registering them.
  if (fabric.has_verbs()) options.push_back({"ZCOPY_THRESH", "8k", /*forced=*/!rdma});
  return options;
}

absl::Status Apply(const Options& options, ucp_config_t* config) {
  for (const auto& [variable, value, forced] : options) {
    if (!forced && IsSetByUser(variable)) continue;
    const ucs_status_t status =
        ucx.ucp_config_modify(config, NameFor(variable).c_str(), value.c_str());
    if (status != UCS_OK) return UcxError("cannot set UCX_" + variable, status);
  }
  return absl::OkStatus();
}

}  // namespace tutti::core
