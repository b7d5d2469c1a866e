// Handles are numbers, not addresses, so a null, freed or wrong-kind handle is an error and never a crash.
#pragma once

#include <cstdint>
#include <vector>

#include "model/error.hpp"
#include "mpi_api/core/handle_number.hpp"

namespace troupe::api {

enum class handle_kind : std::uint8_t {
  comm = 1,
  datatype,
  errhandler,
  file,
  group,
  info,
  keyval,
  message,
  op,
  request,
  session,
  win
};

[[noreturn, gnu::cold]] void reject_handle(handle_kind kind, std::uintptr_t number, const char* name);

/// `Owner` is a smart pointer. Tables are never destroyed, since a program may call MPI from an exit handler.
template <class Handle, class Owner, handle_kind Kind>
class handle_table {
public:
  using object = typename Owner::element_type;

  constexpr handle_table() : state_() {}
  ~handle_table() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted.

  Handle add(Owner owner) {
    auto& [slots, free_slots, predefined] = state_;
    if (free_slots.empty()) [[unlikely]]
      extend();
    slot& place = slots[free_slots.back()];
    free_slots.pop_back();
    place.owner = std::move(owner);
    return handle_of<Handle>(place.number);
  }

  /// Gives a predefined handle its object, or takes it away.
  void define(Handle handle, Owner owner) {
    std::erase_if(state_.predefined, [&](const slot& place) { return place.number == number_of(handle); });
    if (owner) state_.predefined.push_back({number_of(handle), std::move(owner)});
  }

  object* find(Handle handle) const {
    const std::uintptr_t number = number_of(handle), index = number & index_mask;
    if (index < state_.slots.size() && state_.slots[index].number == number)
      return state_.slots[index].owner.get();
    for (const slot& place : state_.predefined) {
      if (place.number == number) return place.owner.get();
    }
    return nullptr;
  }

  template <class Predicate>
  object* find_if(Predicate is_wanted) const {
    for (const auto* slots : {&state_.predefined, &state_.slots}) {
      for (const slot& place : *slots) {
        if (place.owner && is_wanted(*place.owner)) return place.owner.get();
      }
    }
    return nullptr;
  }

  /// The live handles that `add` has given.
  [[nodiscard]] std::vector<Handle> handles() const {
    std::vector<Handle> live;
    for (const slot& place : state_.slots) {
      if (place.owner) live.push_back(handle_of<Handle>(place.number));
    }
    return live;
  }

  /// `name` is that of the argument.
  object& at(Handle handle, const char* name) const {
    object* found = find(handle);
    if (found == nullptr) reject_handle(Kind, number_of(handle), name);
    return *found;
  }

  /// Whether `add` could have given it.
  static bool is_dynamic(Handle handle) {
    return number_of(handle) >> kind_shift == static_cast<unsigned>(Kind);
  }

  /// Requires a live handle that `add` gave.
  Owner remove(Handle handle) {
    const auto index = static_cast<std::uint32_t>(number_of(handle) & index_mask);
    slot& place = state_.slots[index];
    place.number = (place.number & ~generation_mask) | ((place.number + index_mask + 1) & generation_mask);
    state_.free_slots.push_back(index);
    return std::move(place.owner);
  }

private:
  // A number is a kind, a generation and an index.
  static constexpr int index_bits = 22, kind_shift = 27;
  static constexpr std::uintptr_t index_mask = (1U << index_bits) - 1;
  static constexpr std::uintptr_t generation_mask = ((1U << kind_shift) - 1) & ~index_mask;

  struct slot {
    std::uintptr_t number;
    Owner owner;
  };
  struct state {
    std::vector<slot> slots;
    std::vector<std::uint32_t> free_slots;
    std::vector<slot> predefined;
  };

  [[gnu::noinline]] void extend() {
    const auto index = static_cast<std::uint32_t>(state_.slots.size());
    if (index > index_mask)
      fail(error_class::no_mem, "a process can hold {} handles of a kind", index_mask + 1);
    state_.slots.push_back({static_cast<std::uintptr_t>(Kind) << kind_shift | index, {}});
    state_.free_slots.push_back(index);
  }

  union {
    state state_;
  };
};

}  // namespace troupe::api
