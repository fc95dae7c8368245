#include "mpi/handles/handle_map.h"

#include "absl/container/flat_hash_map.h"

namespace tutti::core::mpi {

struct WordMap::Table : absl::flat_hash_map<uintptr_t, const void*> {};

WordMap::WordMap() : table_(std::make_unique<Table>()) {}
WordMap::~WordMap() = default;

void WordMap::Insert(uintptr_t key, const void* value) {
  table_->insert_or_assign(key, value);
  LineFor(key) = {key, value};
}

void WordMap::Erase(uintptr_t key) {
  table_->erase(key);
  LineFor(key) = {key, nullptr};
}

// Absence is cached too: most requests that a program waits for are the native MPI's.
const void* WordMap::FindInTable(uintptr_t key) {
  const auto found = table_->find(key);
  const void* value = found == table_->end() ? nullptr : found->second;
  LineFor(key) = {key, value};
  return value;
}

}  // namespace tutti::core::mpi
