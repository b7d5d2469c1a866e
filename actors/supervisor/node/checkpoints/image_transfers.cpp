#include "actors/supervisor/node/checkpoints/image_transfers.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "images/format/image_file.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::supervisor {
namespace {

/// Before each image on the connection.
struct transfer_header {
  protocol::attempt_number attempt;
  image_name name;  ///< with the checkpoint 0 for a part
  std::uint64_t size, images_left;
};

void send_image(int socket, transfer_header header, int file) {
  struct stat status {};
  os::checked(::fstat(file, &status), "cannot read an image");
  header.size = status.st_size;
  if (const int cause = os::write_all(socket, {reinterpret_cast<const char*>(&header), sizeof header});
      cause != 0)
    os::throw_error(cause, "cannot send an image");
  for (off_t sent = 0; sent < status.st_size;)
    os::checked(::sendfile(socket, file, &sent, status.st_size - sent), "cannot send an image");
}

void receive_exactly(int socket, std::span<char> into) {
  while (!into.empty()) {
    const ssize_t got = ::recv(socket, into.data(), into.size(), MSG_WAITALL);
    if (got == 0 || (got < 0 && errno != EINTR))
      os::throw_error(got == 0 ? ECONNRESET : errno, "cannot be received");
    into = into.subspan(std::max<ssize_t>(got, 0));
  }
}

image_transfers::outcome receive_images(int socket, image_store& store) {
  transfer_header header{};
  try {
    protocol::images_stored stored{};
    kept_parts::file_list parts;
    std::vector<char> room(256 << 10);
    do {
      receive_exactly(socket, {reinterpret_cast<char*>(&header), sizeof header});
      os::descriptor file = create_nameless_file();
      for (std::uint64_t done = 0; done < header.size; done += room.size()) {
        const auto piece = std::span(room).first(std::min<std::uint64_t>(room.size(), header.size - done));
        receive_exactly(socket, piece);
        images::write_at(file.get(), done, piece);
      }
      if (header.name.checkpoint != 0) {
        store.add(header.name, std::move(file));
        stored.originals.push_back(header.name.original);
      } else if (header.size > 0) {
        parts.push_back(protocol::pass_fd(std::move(file)));
      }
    } while (header.images_left > 0);
    stored.attempt = header.attempt;
    return {stored, std::move(parts)};
  } catch (const std::runtime_error& problem) {
    return {protocol::step_failed{header.attempt, {}, std::string("a copy of an image ") + problem.what()}};
  }
}

}  // namespace

void image_transfers::send(const protocol::copy_images& order, os::descriptor socket) {
  run(order.to_host, std::move(socket), [order, store = store_](int connection) -> outcome {
    try {
      for (std::uint64_t left = order.originals.size(); const process_id original : order.originals) {
        const image_name name{order.checkpoint, original};
        send_image(connection, {order.attempt, name, 0, --left}, store->open(name).get());
      }
      return {};
    } catch (const std::runtime_error& problem) {
      return {protocol::step_failed{order.attempt, {}, problem.what()}};
    }
  });
}

void image_transfers::send(protocol::copy_parts order, os::descriptor socket) {
  run(order.to_host, std::move(socket), [order, files = parts_.all()](int connection) -> outcome {
    try {
      for (const protocol::passed_fd& file : files)
        send_image(connection, {order.attempt, {}, 0, 1}, file->get());
      // So that the receiver answers even if there are none.
      send_image(connection, {order.attempt}, os::file_holding("").get());
      return {};
    } catch (const std::runtime_error& problem) {
      return {protocol::step_failed{order.attempt, {}, problem.what()}};
    }
  });
}

void image_transfers::receive(std::uint32_t from_host, os::descriptor socket) {
  run(from_host, std::move(socket),
      [store = store_](int connection) { return receive_images(connection, *store); });
}

void image_transfers::run(std::uint32_t host, os::descriptor socket, std::function<outcome(int)> work) {
  ::fcntl(socket.get(), F_SETFL, 0);
  const auto entry = transfers_.emplace(transfers_.end(), loop_, host, std::move(socket));
  entry->worker.run([work = std::move(work), socket = entry->socket] { return work(socket->get()); },
                    [this, entry](std::future<outcome> result) {
                      transfers_.erase(entry);
                      outcome done = result.get();
                      for (protocol::passed_fd& part : done.parts) parts_.add(std::move(part));
                      if (done.report) report_(std::move(*done.report));
                    });
}

void image_transfers::abandon(std::uint32_t host) {
  for (const transfer& each : transfers_) {
    if (each.host == host) ::shutdown(each.socket->get(), SHUT_RDWR);
  }
}

}  // namespace troupe::supervisor
