#include "failover/job_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "os/host.hpp"
#include "os/io/file_system.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"
#include "os/text.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::failover {
namespace {

namespace fs = std::filesystem;

constexpr mode_t owner_only = S_IRUSR | S_IWUSR, by_umask = 0666;
constexpr std::array streams{job_file::output, job_file::errors, job_file::journal};

os::descriptor open_file(const fs::path& path, int flags, mode_t permissions = owner_only) {
  return os::descriptor(
      os::checked(::open(path.c_str(), flags | O_CLOEXEC, permissions), "cannot open " + path.string()));
}

/// Nothing if it is missing, as its server sees it.
std::optional<std::string> read_file(const fs::path& path) {
  os::revalidate_path(path);
  const os::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return std::nullopt;
  return os::read_all(os::checked(file.get(), "cannot read " + path.string()));
}

/// Readers see all of it, or what was there before.
void replace_file(const fs::path& path, std::string_view content, mode_t permissions) {
  const fs::path draft = fmt::format("{}.{:x}", path.string(), os::random_number());
  const os::descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, permissions);
  int problem = os::write_all(file.get(), content);
  if (problem == 0 && (::fdatasync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0))
    problem = errno;
  if (problem == 0) return;
  ::unlink(draft.c_str());
  os::throw_error(problem, "cannot write " + path.string());
}

void copy_input(int input, const os::descriptor& copy) {
  if (struct stat status{}; ::fstat(input, &status) != 0 || !S_ISREG(status.st_mode)) return;
  while (os::checked(::sendfile(copy.get(), input, nullptr, 1 << 30), "cannot copy the standard input") > 0)
    continue;
  os::checked(::fdatasync(copy.get()), "cannot copy the standard input");
}

}  // namespace

fs::path job_directory::path_of(job_file file) const {
  return path_ / std::array{"stdout", "stderr", "journal", "status"}.at(static_cast<std::size_t>(file));
}

fs::path job_directory::path_of(epoch_number epoch, int half) const {
  return state() / fmt::format("{}.log{}", epoch, half);
}

void job_directory::prepare(std::string_view job, int input) const {
  std::error_code problem;
  if (fs::create_directories(path_, problem); problem)
    os::throw_error(problem.value(), "cannot make " + path_.string());
  for (const fs::path& taken : {path_of(job_file::status), state(), path_of(job_file::output),
                                path_of(job_file::errors), path_of(job_file::journal)}) {
    if (fs::exists(fs::symlink_status(taken)))
      throw std::runtime_error(
          fmt::format("{} exists, so that directory is another job's: give a new one", taken.string()));
  }
  // It holds the job's secret and environment.
  for (const fs::path& folder : {state(), undo_log()})
    os::checked(::mkdir(folder.c_str(), S_IRWXU), "cannot make " + folder.string());
  for (const job_file file : streams) open_file(path_of(file), O_WRONLY | O_CREAT | O_EXCL, by_umask);
  copy_input(input, open_file(this->input(), O_WRONLY | O_CREAT | O_EXCL));
  replace_file(state() / "job", TROUPE_VERSION "\n" + std::string(job), owner_only);
}

std::string job_directory::read_job() const {
  const auto content = read_file(state() / "job");
  if (!content)
    throw std::runtime_error(fmt::format("{} has no running job, as seen from {}. All hosts must share it",
                                         path_.string(), os::host_name()));
  // What it holds is run.
  if (struct stat status{}; ::stat(state().c_str(), &status) != 0 || status.st_uid != ::geteuid())
    throw std::runtime_error(fmt::format("the job in {} is not yours", path_.string()));
  if (!content->starts_with(TROUPE_VERSION "\n"))
    throw std::runtime_error(fmt::format("the job in {} runs another version of Troupe", path_.string()));
  return content->substr(sizeof TROUPE_VERSION);
}

void job_directory::publish(const supervisor_address& address) const {
  replace_file(state() / "address", protocol::encode(address).bytes, owner_only);
}

supervisor_address job_directory::address() const {
  std::ignore = read_job();
  const auto content = read_file(state() / "address");
  if (!content) throw std::runtime_error(fmt::format("the job in {} has not started", path_.string()));
  return protocol::decode<supervisor_address>(*content);
}

std::optional<int> job_directory::status() const {
  const auto content = read_file(path_of(job_file::status));
  if (!content) return std::nullopt;
  const auto number = os::to_number(os::join(os::split(*content)), 0, 255);
  if (!number)
    throw std::runtime_error(fmt::format("{} holds no exit status", path_of(job_file::status).string()));
  return number;
}

void job_directory::remove_state() {
  // NFS cannot remove a folder with a file that is still open.
  halves_ = {};
  // A candidate may be making a file there.
  std::error_code problem;
  fs::remove_all(state(), problem);
  fs::remove_all(state(), problem);
}

// -- The log ------------------------------------------------------------------------------------------------

epoch_number job_directory::latest_epoch() {
  epoch_number epoch = 0;
  for (os::revalidate_path(path_of(1, 0)); fs::exists(path_of(epoch + 1, 0));) ++epoch;
  return epoch;
}

bool job_directory::create(epoch_number epoch) {
  halves_[0] =
      os::descriptor(::open(path_of(epoch, 0).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, owner_only));
  if (!halves_[0] && errno == EEXIST) return false;
  os::checked(halves_[0].get(), "cannot create " + path_of(epoch, 0).string());
  halves_[1] = open_file(path_of(epoch, 1), O_WRONLY | O_CREAT);
  must_sync_ = os::file_system_of(halves_[0].get()) != os::file_system_kind::local;
  return true;
}

// A mode bit, since the writer can read that back from the server without a look-up.
void job_directory::seal(epoch_number epoch) {
  os::checked(::chmod(path_of(epoch, 0).c_str(), owner_only | S_IXUSR),
              "cannot seal " + path_of(epoch, 0).string());
}

bool job_directory::is_sealed() {
  struct statx facts {};
  os::checked(::statx(halves_[0].get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_MODE, &facts),
              "cannot read the job's log");
  return (facts.stx_mode & S_IXUSR) != 0;
}

void job_directory::write(int half, std::uint64_t offset, std::string_view bytes) {
  write_durably(halves_.at(half), offset, bytes);
}

void job_directory::write_durably(const os::descriptor& file, std::uint64_t offset,
                                  std::string_view bytes) const {
  for (ssize_t done = 0; !bytes.empty(); bytes.remove_prefix(done), offset += done) {
    done = ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done < 0) os::throw_errno("cannot write to " + path_.string());
  }
  if (must_sync_ && ::fdatasync(file.get()) != 0) os::throw_errno("cannot write to " + path_.string());
}

std::string job_directory::read(epoch_number epoch, int half) {
  return read_file(path_of(epoch, half)).value_or("");
}

void job_directory::discard(epoch_number epoch) {
  for (const int half : {0, 1}) std::ignore = ::truncate(path_of(epoch, half).c_str(), 0);
}

void job_directory::carry_out(const std::vector<file_write>& writes) {
  for (const auto& [file, offset, text] : writes) {
    if (file == job_file::status) {
      replace_file(path_of(file), text, by_umask);
    } else {
      if (!streams_.contains(file)) streams_[file] = open_file(path_of(file), O_WRONLY | O_CREAT, by_umask);
      write_durably(streams_[file], offset, text);
    }
  }
}

bool job_directory::has_job_ended() { return read_file(path_of(job_file::status)) || !fs::exists(state()); }

}  // namespace troupe::failover
