#include "tests/mpi/random/layout.h"

#include <utility>

namespace tutti::test {

Layout::Layout(Element element)
    : name_(element.name),
      type_(element.type),
      element_bytes_(element.bytes),
      offsets_({0}),
      extent_(element.bytes) {}

Layout::Layout(Element element, int elements, Random& random, int depth)
    : derived_(true), element_bytes_(element.bytes) {
  const int copies = depth == 1 || random.OneIn(2) ? elements : random.DivisorOf(elements);
  const auto inner = copies == elements && (depth == 1 || !random.OneIn(4))
                         ? std::make_unique<Layout>(element)
                         : std::make_unique<Layout>(element, elements / copies, random, depth - 1);
  for (const MPI_Aint start : Repeat(*inner, copies, random)) {
    for (const MPI_Aint offset : inner->offsets_) offsets_.push_back(start + offset);
  }
  name_ += "(" + std::to_string(copies) + " " + inner->name_ + ")";
  MPI_Type_get_extent(type_, &lower_bound_, &extent_);
  if (random.OneIn(4)) {
    const MPI_Aint before = MPI_Aint{element.bytes} * random.Below(3);
    lower_bound_ -= before;
    extent_ += before + MPI_Aint{element.bytes} * random.Below(3);
    MPI_Datatype tight = type_;
    MPI_Type_create_resized(tight, lower_bound_, extent_, &type_);
    MPI_Type_free(&tight);
    name_ = "resized " + name_;
  }
  MPI_Type_commit(&type_);
}

// Makes the type, and returns where each copy of `inner` starts in it.
std::vector<MPI_Aint> Layout::Repeat(const Layout& inner, int copies, Random& random) {
  const int length = random.DivisorOf(copies);
  const int blocks = copies / length;
  const int stride = length + random.Below(2);
  // Lists of blocks are kept short, because MPIs take long to commit them.
  const int constructor = random.Below(blocks <= 256 ? 7 : 4);
  Ints places(blocks);  // Of the blocks, in extents.
  for (int i = 0; i < blocks; ++i) places[i] = i * stride;
  if (constructor >= 4) random.Shuffle(places);
  const Ints lengths(blocks, length);
  switch (constructor) {
    case 0:
      name_ = "contiguous";
      for (int i = 0; i < blocks; ++i) places[i] = i * length;
      MPI_Type_contiguous(copies, inner.type_, &type_);
      break;
    case 1:
      name_ = "vector";
      MPI_Type_vector(blocks, length, stride, inner.type_, &type_);
      break;
    case 2:
      // Open MPI takes a stride of -1 byte for "the extent".
      name_ = "backward hvector";
      for (int i = 0; i < blocks; ++i) places[i] = -i * (length + 1);
      MPI_Type_create_hvector(blocks, length, -(length + 1) * inner.extent_, inner.type_, &type_);
      break;
    case 3: {
      name_ = "subarray";
      const int whole[] = {blocks, stride}, part[] = {blocks, length};
      const int corner[] = {0, stride - length};
      for (int& place : places) place += corner[1];
      // Its bounds start at 0, which would cut into a type that starts below that.
      if (inner.lower_bound_ == 0) {
        MPI_Type_create_subarray(2, whole, part, corner, MPI_ORDER_C, inner.type_, &type_);
      } else {
        return Repeat(inner, copies, random);
      }
      break;
    }
    case 4:
      name_ = "indexed";
      MPI_Type_indexed(blocks, lengths.data(), places.data(), inner.type_, &type_);
      break;
    case 5:
      name_ = "indexed_block";
      MPI_Type_create_indexed_block(blocks, length, places.data(), inner.type_, &type_);
      break;
    default: {
      name_ = "struct";
      std::vector<MPI_Aint> bytes;
      for (const int place : places) bytes.push_back(place * inner.extent_);
      const std::vector<MPI_Datatype> types(blocks, inner.type_);
      MPI_Type_create_struct(blocks, lengths.data(), bytes.data(), types.data(), &type_);
    }
  }
  std::vector<MPI_Aint> starts;
  for (const int place : places) {
    for (int i = 0; i < length; ++i) starts.push_back((place + i) * inner.extent_);
  }
  return starts;
}

void Layout::FreeType() {
  if (std::exchange(derived_, false)) MPI_Type_free(&type_);
}

std::shared_ptr<Layout> DrawLayout(Element element, int count, Random& random) {
  if (!random.OneIn(3)) return std::make_shared<Layout>(element);
  const int elements = count == 0 ? random.Between(1, 6) : random.DivisorOf(count);
  return std::make_shared<Layout>(element, elements, random);
}

}  // namespace tutti::test
