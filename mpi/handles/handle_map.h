// From the native MPI's handles, which are integers or pointers, to what Tutti keeps for them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace tutti::core::mpi {

// A directly indexed cache in front of a hash table, so that a warm look-up reads one cache line.
class WordMap {
 public:
  WordMap();
  ~WordMap();

  const void* Find(uintptr_t key) {
    const Line& line = LineFor(key);
    if (line.key == key) [[likely]] {
      return line.value;
    }
    return FindInTable(key);
  }

  void Insert(uintptr_t key, const void* value);
  void Erase(uintptr_t key);

 private:
  static constexpr int kIndexBits = 6;

  struct alignas(16) Line {
    uintptr_t key = 0;
    const void* value = nullptr;
  };
  struct Table;

  Line& LineFor(uintptr_t key) { return cache_[key * 0x9e3779b97f4a7c15 >> (64 - kIndexBits)]; }
  const void* FindInTable(uintptr_t key);

  std::array<Line, 1 << kIndexBits> cache_;
  std::unique_ptr<Table> table_;
};

template <class Handle>
uintptr_t KeyOf(Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<uintptr_t>(handle);
  } else {
    return static_cast<unsigned>(handle);
  }
}

template <class Handle>
Handle HandleOf(uintptr_t key) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Handle>(key);
  } else {
    return static_cast<Handle>(key);
  }
}

// Does not own the values.
template <class Handle, class Value>
class HandleMap {
 public:
  Value* Find(Handle handle) {
    return static_cast<Value*>(const_cast<void*>(words_.Find(KeyOf(handle))));
  }
  void Insert(Handle handle, Value& value) { words_.Insert(KeyOf(handle), &value); }
  void Erase(Handle handle) { words_.Erase(KeyOf(handle)); }

 private:
  WordMap words_;
};

}  // namespace tutti::core::mpi
