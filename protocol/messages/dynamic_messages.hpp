// What ranks and the job supervisor say about spawning, ports and names.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/error.hpp"
#include "protocol/messages/process_list.hpp"

namespace troupe::protocol {

struct dpm_error {
  error_class kind;
  std::string cause;
};

/// One program of a spawn. The texts are the info keys' values, or empty.
struct spawn_command {
  std::vector<std::string> arguments;
  std::int32_t count;
  std::string directory, search_path, environment, error_handler, soft;
  std::string hosts, added_hosts, host_file_name, host_file;
};

struct spawn_action {
  std::vector<spawn_command> commands;
  std::string origin;    ///< the root's working directory
  std::string obstacle;  ///< why the root knows already that it cannot succeed
};
struct accept_action {
  std::string port;
};
struct connect_action {
  std::string port;
};
/// A root whose arguments are wrong has everyone told so.
using dpm_action = std::variant<dpm_error, spawn_action, accept_action, connect_action>;

struct dpm_request {
  std::vector<process_id> members;
  dpm_action wanted;
};

/// A member has entered a spawn, accept or connect, and is owed one `dpm_outcome`. Only the root has a
/// request.
struct dpm_enter {
  context_id operation;
  std::uint32_t deciding_job;  ///< the root's
  std::optional<dpm_request> plan;
};

/// Ends the operation for all its members, unless its outcome is settled already.
struct dpm_cancel {
  context_id operation;
  dpm_error reason;
};

struct spawn_count {
  std::int32_t wanted, started;
};

/// The outcome of a spawn, accept or connect: a problem, or an intercommunicator.
struct dpm_outcome {
  context_id operation;
  std::optional<dpm_error> problem;
  context_id context;
  process_list everyone;
  std::int32_t boundary;
  std::vector<spawn_count> counts;
  /// Of an accept and a connect that have met: the operation of the other group.
  context_id counterpart{};
};

enum class topic : std::uint8_t { open_port, close_port, publish_name, lookup_name, unpublish_name };

/// Answered by the `reply` of the same number.
struct inquiry {
  std::uint64_t number;
  topic about;
  std::string service, port;
};

struct reply {
  std::uint64_t number;
  std::optional<dpm_error> problem;
  std::string port;
};

using dynamic_request = std::variant<dpm_enter, dpm_cancel, inquiry>;

/// Of the intercommunicator between a spawned world and its parents.
constexpr context_id family_context(context_id world) { return derive_context(world, ~std::uint64_t{0}); }

}  // namespace troupe::protocol
