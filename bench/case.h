// What a sweep varies, besides the engine's own choices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "coll/ml/tuning/selection.h"
#include "coll/ml/tuning/spelling.h"
#include "topo/grid.h"

namespace tutti::core {

// Which ranks take part, where not all do: neighbours, or those that share the least.
enum class Placement : uint8_t { kPacked, kSpread };

// Warm buffers are left alone between calls. Fresh ones are written before and read after each.
enum class Data : uint8_t { kWarm, kFresh };

enum class Memory : uint8_t { kPrivate, kShared };

template <>
inline constexpr Placement kLast<Placement> = Placement::kSpread;
template <>
inline constexpr Data kLast<Data> = Data::kFresh;
template <>
inline constexpr Memory kLast<Memory> = Memory::kShared;

const char* NameOf(Placement placement);
const char* NameOf(Data data);
const char* NameOf(Memory memory);

// Messages are made of these, and reductions add them up, which is exact in any order.
using Item = uint32_t;

// A neighbourhood collective exchanges a halo, on a periodic grid of three dimensions.
inline constexpr int kHaloFaces = 6;
std::vector<GridAxis> HaloGrid(int ranks);

struct Case {
  Collective collective = Collective::kBarrier;
  CallForm form = CallForm::kBlocking;
  Data data = Data::kWarm;
  Memory memory = Memory::kPrivate;
  Placement placement = Placement::kPacked;
  Shape shape;
  size_t bytes = 0;  // Of the message, or of a block where each rank has one.

  size_t input_bytes() const { return BytesOf(TraitsOf(collective).input); }
  size_t output_bytes() const { return BytesOf(TraitsOf(collective).output); }
  size_t BytesOf(Holds contents) const;
};

}  // namespace tutti::core
