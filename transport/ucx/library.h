// UCX's functions. Loading UCX has side effects, so Tutti does not link it, and loads it only when
// a job needs a network.
#pragma once

#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"

// clang-format off
#define TUTTI_UCX_FUNCTIONS(X)                                                                \
  X(ucm_set_event_handler) X(ucm_unset_event_handler) X(ucs_status_string)                    \
  X(uct_component_query) X(uct_config_modify) X(uct_config_release) X(uct_md_config_read)     \
  X(uct_query_components) X(uct_release_component_list)                                       \
  X(ucp_am_send_nbx) X(ucp_cleanup) X(ucp_config_modify) X(ucp_config_read)                   \
  X(ucp_config_print)                                                                         \
  X(ucp_config_release) X(ucp_context_print_info) X(ucp_ep_close_nbx) X(ucp_ep_create)        \
  X(ucp_ep_flush_nbx) X(ucp_ep_rkey_unpack) X(ucp_get_nbx) X(ucp_get_version)                 \
  X(ucp_get_version_string) X(ucp_init_version) X(ucp_mem_map) X(ucp_mem_unmap)               \
  X(ucp_put_nbx) X(ucp_request_check_status) X(ucp_request_free) X(ucp_rkey_buffer_release)   \
  X(ucp_rkey_destroy) X(ucp_rkey_pack) X(ucp_worker_arm) X(ucp_worker_create)                 \
  X(ucp_worker_destroy) X(ucp_worker_flush_nbx) X(ucp_worker_get_efd) X(ucp_worker_progress)  \
  X(ucp_worker_query) X(ucp_worker_release_address) X(ucp_worker_set_am_recv_handler)
// clang-format on

namespace tutti::core {

struct UcxFunctions {
#define TUTTI_MEMBER(name) decltype(&::name) name;
  TUTTI_UCX_FUNCTIONS(TUTTI_MEMBER)
#undef TUTTI_MEMBER
};

// Valid once LoadUcx has succeeded.
inline UcxFunctions ucx;

template <auto kRelease>
struct Releaser {
  void operator()(auto* handle) const { (ucx.*kRelease)(handle); }
};

template <class Object, auto kRelease>
using Owned = std::unique_ptr<Object, Releaser<kRelease>>;

absl::Status UcxError(std::string_view action, ucs_status_t status);

// UCX tells some things only in print.
std::string PrintedBy(const std::function<void(FILE*)>& print);

// Uses the UCX that the process already has, or loads one so that it takes no signal and hooks no
// memory function.
absl::Status LoadUcx();

// Whether UCX hears when memory goes away, as a registration cache must. That is so only if the
// native MPI has set it up.
bool UcxHearsOfUnmaps();

}  // namespace tutti::core
