// A library whose collectives get timed: Tutti in one variant, or an MPI.
#pragma once

#include <span>

#include "bench/case.h"

namespace tutti::core {

struct Arguments {
  Collective collective;
  CallForm form;
  const Item* input;
  Item* output;  // A broadcast's only buffer.
  int count;     // The v forms get blocks of this one length.
  std::span<const int> roots;
  std::span<const GridAxis> grid;  // For a neighbourhood collective.
};

// All ranks of a team make the same calls.
class Contender {
 public:
  virtual ~Contender() = default;

  virtual bool Offers(Collective collective, CallForm form) const = 0;

  // Start and Wait are called between these two.
  virtual void Prepare(const Arguments& arguments) = 0;
  virtual void Release() = 0;

  // With roots[turn] as the root. A blocking call does all its work here.
  virtual void Start(size_t turn) = 0;
  virtual void Wait() = 0;

  virtual void Barrier() = 0;
};

}  // namespace tutti::core
