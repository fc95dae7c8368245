#include "transport/ucx/remote_memory.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/hash.h"

namespace tutti::core {
namespace {

struct Extent {
  uint64_t address;
  uint64_t size;
};

// Has the kernel OR the word around `byte` with 0, atomically.
bool IsWritable(const std::byte& byte) {
  const uintptr_t word = reinterpret_cast<uintptr_t>(&byte) & ~uintptr_t{3};
  uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                 FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

}  // namespace

MemoryRegion* Registrations::Register(std::span<std::byte> memory) {
  // UCX always asks for write access, and prints errors if it is refused.
  if (!IsWritable(memory[memory.size() / 2])) return nullptr;
  const ucp_mem_map_params_t parameters = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = memory.data(),
      .length = memory.size()};
  ucp_mem_h handle = nullptr;
  if (ucx.ucp_mem_map(context_, &parameters, &handle) != UCS_OK) return nullptr;
  Registration& registration = pool_.Take();
  registration.handle = handle;

  void* packed = nullptr;
  size_t packed_size = 0;
  std::vector<std::byte>& key = registration.key_bytes;
  key.clear();
  if (ucx.ucp_rkey_pack(context_, handle, &packed, &packed_size) == UCS_OK) {
    const Extent extent = {reinterpret_cast<uintptr_t>(memory.data()), memory.size()};
    key.resize(sizeof extent + packed_size);
    std::memcpy(key.data(), &extent, sizeof extent);
    std::memcpy(key.data() + sizeof extent, packed, packed_size);
    ucx.ucp_rkey_buffer_release(packed);
  }
  registration.key = key;
  if (!key.empty() && key.size() <= kMaxKeyBytes) return &registration;
  Deregister(registration);
  return nullptr;
}

void Registrations::Deregister(MemoryRegion& region) {
  auto& registration = static_cast<Registration&>(region);
  ucx.ucp_mem_unmap(context_, registration.handle);
  pool_.Return(registration);
}

std::optional<RemoteTarget> RemoteKeys::Resolve(ucp_ep_h endpoint, const WireOperation& operation) {
  Extent extent{};
  if (operation.key.size() <= sizeof extent) return std::nullopt;
  std::memcpy(&extent, operation.key.data(), sizeof extent);
  if (operation.position + operation.data.size() > extent.size) return std::nullopt;

  const std::span packed = operation.key.subspan(sizeof extent);
  const uint64_t hash = HashText({reinterpret_cast<const char*>(packed.data()), packed.size()});
  Entry& entry = entries_[HashCombine(hash, operation.peer) % entries_.size()];
  if (entry.endpoint != endpoint || !std::ranges::equal(entry.packed, packed)) {
    ucp_rkey_h key = nullptr;
    if (ucx.ucp_ep_rkey_unpack(endpoint, packed.data(), &key) != UCS_OK) return std::nullopt;
    entry = {endpoint, {packed.begin(), packed.end()}, {key, ucx.ucp_rkey_destroy}};
  }
  return RemoteTarget{extent.address + operation.position, entry.key};
}

}  // namespace tutti::core
