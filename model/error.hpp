// Errors as the core knows them. The C layer turns one into an MPI code, once.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>

namespace troupe {

/// Each is the standard's class of the same name. The numbers are not the ABI's.
// clang-format off
enum class error_class : std::uint8_t {
  success, buffer, count, type, tag, comm, rank, request, root, group, op, topology, dims, arg, unknown,
  truncate, other, intern, pending, in_status, access, amode, assert, bad_file, base, conversion, disp,
  dup_datarep, file_exists, file_in_use, file, info_key, info_nokey, info_value, info, io, keyval, locktype,
  name, no_mem, not_same, no_space, no_such_file, port, quota, read_only, rma_attach, rma_conflict, rma_range,
  rma_shared, rma_sync, service, size, spawn, unsupported_datarep, unsupported_operation, win, rma_flavor,
  proc_aborted, value_too_large, session, errhandler, abi, proc_failed, proc_failed_pending, revoked
};
// clang-format on

class error : public std::runtime_error {
public:
  error(error_class kind, const std::string& cause) : std::runtime_error(cause), kind_(kind) {}
  [[nodiscard]] error_class kind() const { return kind_; }

private:
  error_class kind_;
};

[[noreturn, gnu::cold]] void throw_error(error_class kind, fmt::string_view format,
                                         fmt::format_args arguments);

/// Ends the current call. The text is for a person: it names the culprit.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(error_class kind, fmt::format_string<Values...> format,
                                                 Values... values) {
  throw_error(kind, format, fmt::make_format_args(values...));
}

}  // namespace troupe
