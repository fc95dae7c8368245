// Objects by rank, for the few ranks of a large job that one rank deals with.
#pragma once

#include <array>
#include <memory>
#include <vector>

namespace tutti::core {

template <class T>
class SparseTable {
 public:
  explicit SparseTable(int size) : pages_((size + kPageSize - 1) / kPageSize) {}

  // Null if there is none.
  T* Find(unsigned index) const {
    const Page* page = pages_[index / kPageSize].get();
    return page != nullptr ? (*page)[index % kPageSize].get() : nullptr;
  }
  // There must be one.
  T& operator[](unsigned index) const { return *(*pages_[index / kPageSize])[index % kPageSize]; }

  T& Put(unsigned index, std::unique_ptr<T> object) {
    std::unique_ptr<Page>& page = pages_[index / kPageSize];
    if (page == nullptr) page = std::make_unique<Page>();
    return *((*page)[index % kPageSize] = std::move(object));
  }

 private:
  static constexpr unsigned kPageSize = 64;
  using Page = std::array<std::unique_ptr<T>, kPageSize>;

  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace tutti::core
