#include "native/remote/function_registry.hpp"

#include <fmt/core.h>
#include <boost/crc.hpp>
#include <troupe/actors/errors.hpp>

#include <mutex>
#include <unordered_map>

namespace troupe::native {
namespace {

struct function_registry {
  std::mutex mutex;
  std::unordered_map<std::uint64_t, registered_code> entries;
};

/// Made on first use, which may be before this library's own initialisers, and never destroyed.
function_registry& the_registry() {
  static auto* const only = new function_registry;
  return *only;
}

/// GCC writes "... [with auto Subject = f]", and Clang "... [Subject = &f]".
std::string subject_of(std::string_view label) {
  label.remove_prefix(label.find(" = ") + 3);
  label.remove_suffix(1);
  if (label.starts_with('&')) label.remove_prefix(1);
  const std::string_view unnamed = "{anonymous}::";
  if (const auto found = label.substr(0, label.find('<')).rfind(unnamed); found != label.npos)
    label.remove_prefix(found + unnamed.size());
  return std::string(label);
}

std::uint64_t add(const std::type_info& identity, const registered_code& entry) {
  function_registry& all = the_registry();
  const std::lock_guard held(all.mutex);
  // Static functions of two files may have one name. Every process of a program registers them in one order.
  std::uint64_t key = stable_hash(identity.name());
  while (!all.entries.try_emplace(key, entry).second) ++key;
  return key;
}

}  // namespace

const registered_code& look_up(std::uint64_t key) {
  function_registry& all = the_registry();
  const std::lock_guard held(all.mutex);
  const auto found = all.entries.find(key);
  if (found == all.entries.end()) {
    throw failure(
        make_error(actor_error::cannot_spawn,
                   fmt::format("the program {} does not have the function or class that it was asked to run",
                               program_invocation_short_name)));
  }
  return found->second;
}

caf::error thrown_by(const std::string& thrower) {
  try {
    throw;
  } catch (const failure& problem) {
    return problem.reason();
  } catch (const std::exception& problem) {
    return make_error(actor_error::exception, fmt::format("{} threw: {}", thrower, problem.what()));
  } catch (...) {
    return make_error(actor_error::exception, thrower + " threw something that is no std::exception");
  }
}

std::uint64_t stable_hash(std::string_view text) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693> ecma_182;
  ecma_182.process_bytes(text.data(), text.size());
  return ecma_182.checksum();
}

}  // namespace troupe::native

namespace troupe::detail {

std::uint64_t enrol(const std::type_info& identity, const char* label, actor_maker make) {
  return native::add(identity, {.name = native::subject_of(label), .make = make});
}

std::uint64_t enrol(const std::type_info& identity, const char* label, task_runner run) {
  return native::add(identity, {.name = native::subject_of(label), .run = run});
}

std::uint64_t enrol_arguments(std::uint64_t key, argument_lister list) {
  native::function_registry& all = native::the_registry();
  const std::lock_guard held(all.mutex);
  all.entries.at(key).list_arguments = list;
  return key;
}

}  // namespace troupe::detail
