// The key-value store of another launcher, by which its tasks find each other.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace troupe::join {

/// Every call waits for the launcher, and throws std::runtime_error if that fails.
class pmi_client {
public:
  virtual ~pmi_client() = default;

  [[nodiscard]] virtual std::int32_t rank() const = 0;
  [[nodiscard]] virtual std::int32_t size() const = 0;
  /// Which of the launcher's programs this task runs.
  virtual std::int32_t appnum() = 0;

  /// `bytes` may be any, and of any length.
  virtual void put(const std::string& key, const std::string& bytes) = 0;
  /// Returns when all tasks have called it. They can then get what was put before.
  virtual void fence() = 0;
  virtual std::string get(std::int32_t owner, const std::string& key) = 0;

  /// From then on the launcher takes the task's end for that of any program, and not of a rank.
  virtual void finalize() = 0;
  /// Has the launcher end all tasks, which would otherwise wait in a fence.
  virtual void abort() = 0;
};

/// By the socket in PMI_FD, as Slurm's pmi2 plugin, Hydra and Flux offer it.
std::unique_ptr<pmi_client> connect_by_pmi();
/// Loads libpmix.
std::unique_ptr<pmi_client> connect_by_pmix();

}  // namespace troupe::join
