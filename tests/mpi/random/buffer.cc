#include "tests/mpi/random/buffer.h"

#include <algorithm>
#include <cstring>

namespace tutti::test {

Buffer::Buffer(Element element, const Ints& sizes, Spacing spacing, Random& random,
               std::shared_ptr<Layout> layout) {
  constexpr int kMargin = 128;
  int common = 0;
  for (const int size : sizes) common = std::gcd(common, size);
  if (!layout) layout = DrawLayout(element, common, random);
  // A rank without neighbours still passes a count and a type.
  for (const int size : sizes.empty() ? Ints{0} : sizes) {
    blocks_.push_back({spacing == Spacing::kW ? DrawLayout(element, size, random) : layout, size});
    counts_.push_back(size / blocks_.back().layout->elements());
    types_.push_back(blocks_.back().layout->type());
  }

  const bool scattered = spacing != Spacing::kEqual && random.OneIn(2);
  Ints order = random.Permutation(blocks_.size());
  if (!scattered) std::sort(order.begin(), order.end());
  const MPI_Aint unit = spacing == Spacing::kW ? element.bytes : layout->extent();
  const MPI_Aint begin = spacing == Spacing::kW ? 0 : layout->lower_bound();
  MPI_Aint end = begin;
  for (const int index : order) {
    Block& block = blocks_[index];
    if (scattered) end += unit * random.Below(2);
    block.start = end - block.layout->lower_bound();
    end += counts_[index] * block.layout->extent();
  }
  for (const Block& block : blocks_) {
    displacements_.push_back(static_cast<int>(block.start / (spacing == Spacing::kW ? 1 : unit)));
    wide_displacements_.push_back(block.start);
  }
  origin_ = kMargin + element.bytes * random.Below(8) - std::min<MPI_Aint>(begin, 0);
  bytes_.resize(origin_ + std::max<MPI_Aint>(end, 0) + kMargin);
}

Buffer::~Buffer() { explicit_bzero(bytes_.data(), bytes_.size()); }

void Buffer::Clear(uint64_t key) {
  for (size_t at = 0; at < bytes_.size(); at += 8) {
    const uint64_t noise = Hash(key, at);
    std::memcpy(&bytes_[at], &noise, std::min<size_t>(8, bytes_.size() - at));
  }
  expected_ = bytes_;
}

void Buffer::Write(int index, const Values& values) {
  const Block& block = blocks_[index];
  block.layout->ForEach(block.size, [&](int i, MPI_Aint offset) {
    const uint64_t value = values(i);
    std::memcpy(&bytes_[origin_ + block.start + offset], &value, block.layout->element_bytes());
    std::memcpy(&expected_[origin_ + block.start + offset], &value, block.layout->element_bytes());
  });
}

void Buffer::Expect(int index, int count, const Values& values) {
  const Block& block = blocks_[index];
  block.layout->ForEach(block.size, [&](int i, MPI_Aint offset) {
    const MPI_Aint at = origin_ + block.start + offset;
    const uint64_t value = i < count ? values(i) : 0;
    std::memcpy(&expected_[at], i < count ? static_cast<const void*>(&value) : &bytes_[at],
                block.layout->element_bytes());
  });
}

std::string Buffer::Difference() const {
  if (bytes_ == expected_) return "";
  const auto [got, wanted] = std::mismatch(bytes_.begin(), bytes_.end(), expected_.begin());
  size_t wrong = 0;
  for (size_t i = 0; i < bytes_.size(); ++i) wrong += bytes_[i] != expected_[i];
  const MPI_Aint byte = got - bytes_.begin() - origin_;
  return std::to_string(wrong) + " wrong bytes; byte " + std::to_string(byte) + ", " +
         Locate(byte) + ", is " + std::to_string(*got) + " and not " + std::to_string(*wanted);
}

std::string Buffer::Locate(MPI_Aint byte) const {
  std::string place = "outside the data";
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const Block& block = blocks_[index];
    block.layout->ForEach(block.size, [&](int i, MPI_Aint offset) {
      const MPI_Aint within = byte - block.start - offset;
      if (within < 0 || within >= block.layout->element_bytes()) return;
      place = "in element " + std::to_string(i) + " of " + std::to_string(block.size) +
              " in block " + std::to_string(index);
    });
  }
  return place;
}

void Buffer::FreeTypes() {
  for (const Block& block : blocks_) block.layout->FreeType();
}

}  // namespace tutti::test
