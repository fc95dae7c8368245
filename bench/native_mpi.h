// An MPI library to compare with. The command links none: a plug-in for each family, built from
// bench/mpi_plugin.cc and that family's headers, implements this interface.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "bench/contender.h"
#include "transport/out_of_band.h"

namespace tutti::core {

// Lives from MPI_Init to MPI_Finalize. A process can join its launcher only once, so the engine
// finds the other ranks through this too.
class NativeMpi : public OutOfBand {
 public:
  virtual std::string Version() const = 0;

  // Collective over the whole job. `members` rise; the other ranks get null.
  virtual std::unique_ptr<Contender> FormTeam(std::span<const int> members) = 0;
};

extern "C" [[gnu::visibility("default")]] NativeMpi* TuttiStartNativeMpi();

}  // namespace tutti::core
