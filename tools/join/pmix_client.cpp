// PMIx, by the functions that libpmix has had since version 2. Its macros are avoided, since later versions
// turn them into calls.
#include <dlfcn.h>
#include <fmt/core.h>
#include <pmix.h>

#include <fstream>
#include <optional>

#include "os/host.hpp"
#include "os/process/descendants.hpp"
#include "tools/join/pmi_client.hpp"

namespace troupe::join {
namespace {

/// It is sure to fit the server. Slurm's daemon belongs to root, and does not show it.
std::optional<std::string> library_of_the_launcher() {
  for (const pid_t ancestor : os::ancestors()) {
    std::ifstream maps(fmt::format("/proc/{}/maps", ancestor));
    for (std::string line; std::getline(maps, line);) {
      if (line.find("/libpmix.so") != std::string::npos) return line.substr(line.find('/'));
    }
  }
  return std::nullopt;
}

void* load_libpmix() {
  // Its plugins need its symbols.
  const auto load = [](const std::string& file) { return ::dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL); };
  const auto chosen = os::variable("TROUPE_PMIX_LIBRARY");
  const auto first = chosen ? chosen : library_of_the_launcher();
  void* library = first ? load(*first) : nullptr;
  if (library == nullptr && !chosen) library = load("libpmix.so.2");
  if (library != nullptr) return library;
  throw std::runtime_error(fmt::format(
      "the launcher speaks PMIx, but libpmix cannot be loaded: {}. Set TROUPE_PMIX_LIBRARY to its "
      "path, or give srun --mpi=pmi2",
      ::dlerror()));
}

class pmix_client final : public pmi_client {
public:
  pmix_client() {
    call<decltype(PMIx_Init)>("PMIx_Init", &self_, nullptr, 0);
    size_ = static_cast<std::int32_t>(look_up(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE).data.uint32);
  }

  [[nodiscard]] std::int32_t rank() const override { return static_cast<std::int32_t>(self_.rank); }
  [[nodiscard]] std::int32_t size() const override { return size_; }
  std::int32_t appnum() override try {
    return static_cast<std::int32_t>(look_up(self_.rank, PMIX_APPNUM).data.uint32);
  } catch (const std::runtime_error&) {
    return 0;  // A server with one program need not give it.
  }

  void put(const std::string& key, const std::string& bytes) override {
    pmix_value_t value{.type = PMIX_BYTE_OBJECT,
                       .data = {.bo = {const_cast<char*>(bytes.data()), bytes.size()}}};
    call<decltype(PMIx_Put)>("PMIx_Put", PMIX_GLOBAL, key.c_str(), &value);
  }

  void fence() override {
    call<decltype(PMIx_Commit)>("PMIx_Commit");
    const pmix_info_t collect = flag(PMIX_COLLECT_DATA);
    call<decltype(PMIx_Fence)>("PMIx_Fence", nullptr, 0, &collect, 1);
  }

  std::string get(std::int32_t owner, const std::string& key) override {
    const pmix_value_t& value = look_up(owner, key.c_str());
    if (value.type != PMIX_BYTE_OBJECT) throw std::runtime_error("PMIx has changed the type of " + key);
    return {value.data.bo.bytes, value.data.bo.size};
  }

  void finalize() override { call<decltype(PMIx_Finalize)>("PMIx_Finalize", nullptr, 0); }
  void abort() override { find<decltype(PMIx_Abort)>("PMIx_Abort")(1, "MPI_Init has failed", nullptr, 0); }

private:
  static pmix_info_t flag(std::string_view key) {
    pmix_info_t info{.value = {.type = PMIX_BOOL, .data = {.flag = true}}};
    key.copy(info.key, PMIX_MAX_KEYLEN);
    return info;
  }

  template <class Function>
  Function* find(const char* name) const {
    if (void* const found = ::dlsym(library_, name)) return reinterpret_cast<Function*>(found);
    throw std::runtime_error(fmt::format("the PMIx library has no {}", name));
  }

  template <class Function, class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    const pmix_status_t status = find<Function>(name)(arguments...);
    if (status == PMIX_SUCCESS) return;
    throw std::runtime_error(
        fmt::format("{} failed: {}", name, find<decltype(PMIx_Error_string)>("PMIx_Error_string")(status)));
  }

  /// The value is never freed, since this process ends soon.
  [[nodiscard]] const pmix_value_t& look_up(pmix_rank_t owner, const char* key) const {
    pmix_proc_t process = self_;
    process.rank = owner;
    pmix_value_t* value = nullptr;
    call<decltype(PMIx_Get)>("PMIx_Get", &process, key, nullptr, 0, &value);
    return *value;
  }

  void* library_ = load_libpmix();
  pmix_proc_t self_{};
  std::int32_t size_ = 0;
};

}  // namespace

std::unique_ptr<pmi_client> connect_by_pmix() { return std::make_unique<pmix_client>(); }

}  // namespace troupe::join
