// Starting an actor anywhere in the job, and finding one by name.
#pragma once

#include "detail.hpp"

#pragma GCC visibility push(default)
namespace troupe {

namespace detail {
enum class place_kind : std::uint8_t { here, rank, elsewhere, new_process };
}

/// Where an actor is to run. Make one with the functions below.
struct place {
  detail::place_kind kind = detail::place_kind::here;
  int rank = 0;
  std::string host;
};

inline place here() { return {}; }
inline place on_rank(int rank) { return {detail::place_kind::rank, rank, {}}; }
/// The other ranks that live, in turn. If there are none, a new process.
inline place elsewhere() { return {detail::place_kind::elsewhere, 0, {}}; }
/// A process of this program, which ends when the actor does, or when the process that asked for it does.
inline place in_new_process(std::string host = {}) {
  return {detail::place_kind::new_process, 0, std::move(host)};
}

namespace detail {
caf::actor spawn(const place& where, recipe what);
caf::actor named(const std::string& name);
void give_name(const std::string& name, const caf::actor& holder);
}  // namespace detail

/// Like CAF's `spawn` of a function or of a class, but at any place. Blocks until the actor exists.
template <auto Function, class... Arguments>
typename detail::function_actor<Function>::handle spawn(const place& where, Arguments&&... arguments) {
  using code = detail::function_actor<Function>;
  return caf::actor_cast<typename code::handle>(
      detail::spawn(where, detail::recipe_for<code>(std::forward<Arguments>(arguments)...)));
}
template <class Class, class... Arguments>
caf::infer_handle_from_class_t<Class> spawn(const place& where, Arguments&&... arguments) {
  using code = detail::class_actor_for<Class, Arguments...>;
  return caf::actor_cast<typename code::handle>(
      detail::spawn(where, detail::recipe_for<code>(std::forward<Arguments>(arguments)...)));
}

/// A handle for whichever actor has that name. While none has, its messages wait.
template <class Handle = caf::actor>
Handle named(const std::string& name) {
  return caf::actor_cast<Handle>(detail::named(name));
}

/// Names an actor until it or this process ends. Of several actors with one name, the latest has it.
template <class Handle>
void give_name(const std::string& name, const Handle& holder) {
  detail::give_name(name, caf::actor_cast<caf::actor>(holder));
}

}  // namespace troupe
#pragma GCC visibility pop
