// How a function and its arguments get to another process. Nothing here is for programs to use.
//
// Mentioning a function in `spawn`, `add`, `submit`, `map` or `reduce` instantiates a static member below,
// which registers it before `main` runs, in every process of the program. Naming code by a template argument
// also checks its arguments at compile time, where a table of names would have to be kept by hand.
#pragma once

#include <caf/actor_system.hpp>
#include <caf/deserializer.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/is_actor_handle.hpp>
#include <caf/serializer.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <vector>

#pragma GCC visibility push(default)
namespace troupe::detail {

using value_writer = std::function<void(caf::serializer&)>;

/// `check` and `pack` throw a `failure` on an error.
void check(caf::error problem);
std::string pack(const value_writer& write);

template <class Value>
inline constexpr bool is_numbers = false;
template <class Number>
inline constexpr bool is_numbers<std::vector<Number>> =
    std::is_arithmetic_v<Number> && !std::is_same_v<Number, bool>;

/// Serializes or deserializes `value`. A vector of numbers is copied whole; CAF would take them one at a
/// time.
template <class Coder, class Value>
void transfer(Coder& coder, Value& value) {
  if constexpr (is_numbers<Value>) {
    std::size_t count = value.size();
    check(coder.begin_sequence(count));
    value.resize(count);
    check(coder.apply_raw(count * sizeof value[0], value.data()));
  } else {
    check(coder.apply(value));
    check(coder.apply_raw(0, &value));  // Gives an error that CAF has dropped.
  }
}

template <class... Parameters>
struct signature {
  static_assert(!(std::is_pointer_v<Parameters> || ...), "a pointer means nothing in another process");
  using values = std::tuple<std::decay_t<Parameters>...>;

  static std::string pack_all(std::decay_t<Parameters>... arguments) {
    return pack([&]([[maybe_unused]] caf::serializer& sink) { (transfer(sink, arguments), ...); });
  }
  static values unpack_all(caf::deserializer& source) {
    values all;
    std::apply([&](auto&... each) { (transfer(source, each), ...); }, all);
    return all;
  }
};

/// The compiler's signature of this function, which contains the name of `Subject`.
template <auto Subject>
const char* label() {
  return __PRETTY_FUNCTION__;
}
template <class Subject>
const char* label() {
  return __PRETTY_FUNCTION__;
}

using actor_maker = caf::actor (*)(caf::actor_system&, caf::deserializer& arguments);
using task_runner = void (*)(caf::deserializer& arguments, caf::serializer& result);
/// Registers code that other processes may ask for. Returns a key that is the same in every process.
std::uint64_t enrol(const std::type_info& identity, const char* label, actor_maker make);
std::uint64_t enrol(const std::type_info& identity, const char* label, task_runner run);

/// Unpacks a task's arguments, and calls `show` for each. A handle of an actor has no writer.
using argument_lister = void (*)(caf::deserializer& arguments,
                                 const std::function<void(const value_writer&)>& show);
/// Lets messages show the input of the task with that key, which it returns.
std::uint64_t enrol_arguments(std::uint64_t key, argument_lister list);

/// The key of registered code, and its packed arguments.
struct recipe {
  std::uint64_t key = 0;
  std::string arguments;
};

/// Makes an actor that was spawned from a function end with the text of any exception that it throws.
void catch_exceptions(const caf::actor& actor, std::uint64_t key);

template <auto Function>
struct function_actor {
  using traits = caf::infer_handle_from_fun<decltype(Function)>;
  using handle = typename traits::type;
  using all_parameters = typename caf::detail::get_callable_trait<decltype(Function)>::arg_types;
  using parameters =
      caf::detail::tl_apply_t<std::conditional_t<traits::mode == caf::spawn_mode::function_with_selfptr,
                                                 caf::detail::tl_tail_t<all_parameters>, all_parameters>,
                              signature>;

  /// CAF dereferences a null pointer when it passes no arguments, which ends a program that is built with
  /// sanitizers. So such a function gets a dummy argument.
  template <class... Self>
  static auto with_filler(caf::detail::type_list<Self...> /*parameters*/) {
    return [](Self... self, bool /*filler*/) { return Function(self...); };
  }

  static caf::actor make(caf::actor_system& system, caf::deserializer& arguments) {
    const auto start = [&](auto... each) {
      if constexpr (sizeof...(each) == 0) {
        return system.spawn<caf::lazy_init>(with_filler(all_parameters{}), true);
      } else {
        return system.spawn<caf::lazy_init>(Function, std::move(each)...);
      }
    };
    auto made = caf::actor_cast<caf::actor>(std::apply(start, parameters::unpack_all(arguments)));
    catch_exceptions(made, key);
    return made;
  }
  static inline const std::uint64_t key = enrol(typeid(function_actor), label<Function>(), make);
};

template <class Class, class... Arguments>
struct class_actor {
  using handle = caf::infer_handle_from_class_t<Class>;
  using parameters = signature<Arguments...>;

  static caf::actor make(caf::actor_system& system, caf::deserializer& arguments) {
    const auto start = [&](auto... each) { return system.spawn<Class>(std::move(each)...); };
    return caf::actor_cast<caf::actor>(std::apply(start, parameters::unpack_all(arguments)));
  }
  static inline const std::uint64_t key = enrol(typeid(class_actor), label<Class>(), make);
};
template <class Class, class... Arguments>
using class_actor_for = class_actor<Class, caf::detail::strip_and_convert_t<Arguments>...>;

template <class Value>
value_writer writer_of([[maybe_unused]] Value& value) {
  if constexpr (caf::is_actor_handle<Value>::value) {
    return nullptr;
  } else {
    return [&value](caf::serializer& sink) { sink.apply(value); };
  }
}

template <auto Function>
struct task {
  using traits = caf::detail::get_callable_trait<decltype(Function)>;
  using result = std::decay_t<typename traits::result_type>;
  using parameters = caf::detail::tl_apply_t<typename traits::arg_types, signature>;

  static void run(caf::deserializer& arguments, [[maybe_unused]] caf::serializer& sink) {
    if constexpr (std::is_void_v<result>) {
      std::apply(Function, parameters::unpack_all(arguments));
    } else {
      result value = std::apply(Function, parameters::unpack_all(arguments));
      transfer(sink, value);
    }
  }
  static void list(caf::deserializer& arguments, const std::function<void(const value_writer&)>& show) {
    std::apply([&](auto&&... each) { (show(writer_of(each)), ...); }, parameters::unpack_all(arguments));
  }
  static inline const std::uint64_t key = enrol_arguments(enrol(typeid(task), label<Function>(), run), list);
};

template <class Code, class... Arguments>
recipe recipe_for(Arguments&&... arguments) {
  return {Code::key, Code::parameters::pack_all(std::forward<Arguments>(arguments)...)};
}

}  // namespace troupe::detail
#pragma GCC visibility pop
