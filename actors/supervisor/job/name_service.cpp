#include "actors/supervisor/job/name_service.hpp"

#include <fcntl.h>
#include <sodium.h>

#include <sys/socket.h>
#include <array>
#include <cstring>
#include <system_error>

#include "os/host.hpp"
#include "os/io/local_socket.hpp"
#include "os/io/stream.hpp"
#include "os/process/limits.hpp"
#include "os/text.hpp"

namespace troupe::supervisor {
namespace {

/// For a publisher whose mpiexec is suspended.
constexpr std::chrono::seconds search_limit{3};

/// Of the socket and of the file, both of which hold the bare port name. The 1 is the version of that format.
std::string label_of(const std::string& service) {
  std::array<unsigned char, 16> hash{};
  ::crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(service.data()),
                       service.size(), nullptr, 0);
  std::array<char, 33> hex{};
  return fmt::format("troupe-name-1-{}-{}", ::geteuid(),
                     ::sodium_bin2hex(hex.data(), hex.size(), hash.data(), hash.size()));
}

std::optional<std::string> file_of(const std::string& service) {
  const auto folder = os::variable("TROUPE_NAMES");
  return folder ? std::optional(*folder + "/" + label_of(service)) : std::nullopt;
}

std::optional<std::string> read_file(const std::optional<std::string>& path) {
  const os::descriptor file(path ? ::open(path->c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1);
  return file ? os::read_some(file.get()) : std::nullopt;
}

/// Readable by this user alone, and never seen half written.
std::optional<protocol::dpm_error> write_file(const std::string& path, const std::string& content) {
  std::string draft = path + ".XXXXXX";
  const os::descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  int problem = file ? os::write_all(file.get(), content) : errno;
  if (problem == 0 && ::rename(draft.c_str(), path.c_str()) != 0) problem = errno;
  if (problem == 0) return std::nullopt;
  if (file) ::unlink(draft.c_str());
  return {{error_class::service,
           fmt::format("cannot write {} (TROUPE_NAMES): {}", path, os::describe_error(problem))}};
}

/// Unless another job has published the name since.
bool remove_file(const std::string& path, const std::string& content) {
  return read_file(path) == content && ::unlink(path.c_str()) == 0;
}

}  // namespace

struct name_service::notice {
  notice(os::event_loop& loop, const std::string& service, std::string published, process_id publisher)
      : port(std::move(published)), owner(publisher) {
    try {
      listener = os::listen_locally(label_of(service));
      watch.emplace(loop, listener.get(), os::interest::reading, [this] { answer(); });
    } catch (const std::system_error& failure) {
      // Two runs of one program may both use a name among their own ranks.
      if (failure.code() != std::errc::address_in_use) throw;
    }
  }

  void answer() const {
    if (const auto client = os::accept_locally(listener.get()))
      ::send(client->socket.get(), port.data(), port.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  std::string port;
  process_id owner;
  os::descriptor listener;
  std::optional<os::watch> watch;
};

struct name_service::search {
  os::descriptor socket;
  std::optional<os::watch> watch;
  std::optional<os::timer> limit;
};

name_service::name_service(os::event_loop& loop) : loop_(loop), files_(loop) {}

name_service::~name_service() {
  // The job is over, so nothing is held up.
  for (const auto& [file, port] : written_) remove_file(file, port);
}

void name_service::publish(const std::string& service, const std::string& port, process_id owner,
                           answer on_done) {
  if (notices_.contains(service))
    fail(error_class::service, "the name '{}' is published already", os::printable(service));
  notices_.emplace(service, std::make_unique<notice>(loop_, service, port, owner));
  const auto file = file_of(service);
  if (!file) return on_done({});
  written_.emplace(*file, port);
  files_.run(
      [file = *file, port] { return write_file(file, port); },
      [this, service, on_done = std::move(on_done)](std::future<std::optional<protocol::dpm_error>> result) {
        const auto problem = result.get();
        if (problem) notices_.erase(service);
        on_done(problem);
      });
}

void name_service::unpublish(const std::string& service, const std::string& port, answer on_done) {
  const auto found = notices_.find(service);
  if (found == notices_.end() || found->second->port != port)
    fail(error_class::service, "this job has not published the name '{}' for that port",
         os::printable(service));
  notices_.erase(found);
  const auto file = file_of(service);
  if (!file) return on_done({});
  files_.run(
      [file = *file, port] { return remove_file(file, port); },
      [this, entry = std::pair(*file, port), on_done = std::move(on_done)](std::future<bool> /*removed*/) {
        written_.erase(written_.find(entry));
        on_done({});
      });
}

void name_service::unpublish_all(process_id owner) {
  std::vector<std::pair<std::string, std::string>> owned;
  for (const auto& [service, entry] : notices_) {
    if (entry->owner == owner) owned.emplace_back(service, entry->port);
  }
  for (const auto& [service, port] : owned) unpublish(service, port, [](const auto& /*problem*/) {});
}

void name_service::look_up(const std::string& service, finder on_done) {
  if (const auto found = notices_.find(service); found != notices_.end()) return on_done(found->second->port);
  os::descriptor socket = os::connect_locally(label_of(service));
  if (!socket) {
    return files_.run([file = file_of(service)] { return read_file(file); },
                      [on_done = std::move(on_done)](auto port) { on_done(port.get()); });
  }
  const auto entry = searches_.emplace(searches_.end());
  entry->socket = std::move(socket);
  const auto finish = [this, entry, on_done = std::move(on_done)](std::optional<std::string> port) {
    on_done(std::move(port));
    searches_.erase(entry);
  };
  entry->watch.emplace(loop_, entry->socket.get(), os::interest::reading,
                       [entry, finish] { finish(os::read_some(entry->socket.get())); });
  entry->limit.emplace(loop_, [finish] { finish(std::nullopt); }).start(search_limit);
}

}  // namespace troupe::supervisor
