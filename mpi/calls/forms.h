// The MPI functions of the collectives. Their signatures follow from the table of traits, and each
// hands its arguments to a handler as one Invocation.
#pragma once

#include <algorithm>
#include <string_view>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "mpi/calls/invocation.h"

namespace tutti::core::mpi {

// Makes the program's call, to the function that a table has for it.
using PassOn = absl::FunctionRef<int(const FunctionTable&)>;

namespace forms {

template <class... Types>
struct Parameters {};

template <bool kPresent, class Type>
using Optional = std::conditional_t<kPresent, Parameters<Type>, Parameters<>>;

inline MPI_Request* RequestAmong(MPI_Request* request = nullptr) { return request; }
inline MPI_Request* RequestAmong(MPI_Info /*info*/, MPI_Request* request) { return request; }

// `Integer` is int, or int64_t in the large-count forms. The w forms are `kTyped`.
template <Collective kCollective, bool kIsInput, class Integer, bool kTyped>
constexpr auto ParametersOfBuffer() {
  constexpr CollectiveTraits kTraits = TraitsOf(kCollective);
  constexpr Holds kContents = kIsInput || kTraits.reduces ? kTraits.input : kTraits.output;
  using Offset = std::conditional_t<kTyped && IsNeighborhood(kCollective), MPI_Aint, Integer>;
  using Type = std::conditional_t<kTyped, const MPI_Datatype*, MPI_Datatype>;
  if constexpr (kContents == Holds::kNothing) {
    return Parameters<>();
  } else if constexpr (kTraits.reduces && kIsInput) {
    return Parameters<const void*>();
  } else if constexpr (kContents != Holds::kUnequalBlocks) {
    return Parameters<const void*, Integer, Type>();
  } else if constexpr (kTraits.reduces) {
    return Parameters<const void*, const Integer*, Type>();
  } else {
    return Parameters<const void*, const Integer*, const Offset*, Type>();
  }
}

template <class Handler, Collective kCollective, class Integer, bool kTyped,
          class Input = decltype(ParametersOfBuffer<kCollective, true, Integer, kTyped>()),
          class Output = decltype(ParametersOfBuffer<kCollective, false, Integer, kTyped>()),
          class Op = Optional<Reduces(kCollective), MPI_Op>,
          class Root = Optional<IsRooted(kCollective), int>>
struct Functions;

template <class Handler, Collective kCollective, class Integer, bool kTyped, class... Input,
          class... Output, class... Op, class... Root>
struct Functions<Handler, kCollective, Integer, kTyped, Parameters<Input...>, Parameters<Output...>,
                 Parameters<Op...>, Parameters<Root...>> {
  // The three forms differ only in their last parameters.
  template <Entry kEntry, CallForm kForm, class... Last>
  static int Function(Input... input, Output... output, Op... op, Root... root, MPI_Comm comm,
                      Last... last) {
    constexpr bool kCommon = kForm != CallForm::kPersistent && std::is_same_v<Integer, int>;
    return Handler::template Handle<kCommon>(
        {kEntry, kCollective, kForm, Side(input...), Side(output...), MPI_Op{op...}, int{root...},
         comm, RequestAmong(last...), __builtin_return_address(0)},
        [&](const FunctionTable& table) {
          return CallIn(table, kEntry, input..., output..., op..., root..., comm, last...);
        });
  }

  template <Entry kEntry, CallForm kForm, class... Last>
  static void TakeOne() {
    if (Handler::Takes(kCollective, kForm)) SetTarget(kEntry, Function<kEntry, kForm, Last...>);
  }

  template <Entry kBlocking, Entry kNonblocking, Entry... kPersistent>
  static void Take() {
    TakeOne<kBlocking, CallForm::kBlocking>();
    TakeOne<kNonblocking, CallForm::kNonblocking, MPI_Request*>();
    (TakeOne<kPersistent, CallForm::kPersistent, MPI_Info, MPI_Request*>(), ...);
  }
};

// A w form is its v form to the engine.
constexpr Collective CollectiveNamed(std::string_view name) {
  const auto matches = [name](std::string_view known) {
    return known == name || (name.ends_with('w') && known.ends_with('v') &&
                             known.starts_with(name.substr(0, name.size() - 1)));
  };
  const auto* row = std::ranges::find_if(kCollectiveTraits, matches, &CollectiveTraits::name);
  return static_cast<Collective>(row - kCollectiveTraits.begin());
}

template <class Handler, Collective kCollective, bool kTyped, Entry kBlocking, Entry kNonblocking,
          Entry kPersistent, Entry kExtension, Entry... kLargeCount>
void TakeForms() {
  Functions<Handler, kCollective, int, kTyped>::template Take<kBlocking, kNonblocking, kPersistent,
                                                              kExtension>();
  if constexpr (sizeof...(kLargeCount) != 0) {
    Functions<Handler, kCollective, int64_t, kTyped>::template Take<kLargeCount...>();
  }
}

}  // namespace forms

#define TUTTI_ARGUMENT(name) , Entry::name
#define TUTTI_TAKE(X, Name, name)                          \
  forms::TakeForms<Handler, forms::CollectiveNamed(#name), \
                   std::string_view(#name).ends_with('w')  \
                       TUTTI_FORMS_WITH_COUNTS(X, Name, name)>();

// From now on the calls for which Handler::Takes(collective, form) holds come to
// Handler::Handle<kCommon>(invocation, pass_on). The common forms are those worth inlining for.
template <class Handler>
void TakeCollectives() {
  forms::TakeForms<Handler, Collective::kBarrier,
                   false TUTTI_FORMS(TUTTI_ARGUMENT, Barrier, barrier)>();
  TUTTI_COLLECTIVES_WITH_COUNTS(TUTTI_TAKE, TUTTI_ARGUMENT)
}

#undef TUTTI_ARGUMENT
#undef TUTTI_TAKE

}  // namespace tutti::core::mpi
