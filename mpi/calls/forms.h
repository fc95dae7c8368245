// Goes through the MPI functions of every collective, with the translation of their arguments.
#pragma once

#include "mpi/calls/neighbor_translations.h"
#include "mpi/calls/translations.h"
#include "mpi/preload/entry_points.h"

namespace tutti::core::mpi {

// A Forms<kTranslate, Passed> has a function Take<kBlocking, kNonblocking, kPersistent...>().
template <template <auto, template <class> class> class Forms, auto kTranslate, Entry kBlocking,
          Entry kNonblocking, Entry kPersistent, Entry kExtension, Entry... kLargeCount>
void TakeForms() {
  Forms<kTranslate, Ordinary>::template Take<kBlocking, kNonblocking, kPersistent, kExtension>();
  if constexpr (sizeof...(kLargeCount) != 0) {
    Forms<kTranslate, Large>::template Take<kLargeCount...>();
  }
}

#define TUTTI_ARGUMENT(name) , Entry::name
#define TUTTI_TAKE(X, Name, name) \
  TakeForms<Forms, translate::Name TUTTI_FORMS_WITH_COUNTS(X, Name, name)>();

template <template <auto, template <class> class> class Forms>
void ForEachCollective() {
  TakeForms<Forms, translate::Barrier TUTTI_FORMS(TUTTI_ARGUMENT, Barrier, barrier)>();
  TUTTI_COLLECTIVES_WITH_COUNTS(TUTTI_TAKE, TUTTI_ARGUMENT)
}

template <template <auto, template <class> class> class Forms>
void ForEachNeighbourhoodCollective() {
  TUTTI_NEIGHBOURHOOD_COLLECTIVES(TUTTI_TAKE, TUTTI_ARGUMENT)
}

#undef TUTTI_ARGUMENT
#undef TUTTI_TAKE

}  // namespace tutti::core::mpi
