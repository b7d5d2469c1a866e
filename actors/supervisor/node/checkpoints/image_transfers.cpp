#include "actors/supervisor/node/checkpoints/image_transfers.hpp"

#include <fcntl.h>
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

void send_image(record_stream& to, transfer_header header, int file) {
  struct stat status {};
  os::checked(::fstat(file, &status), "cannot read an image");
  header.size = status.st_size;
  to.send({reinterpret_cast<const char*>(&header), sizeof header});
  for (std::uint64_t done = 0; done < header.size; done += record_stream::longest_text) {
    const auto piece =
        to.room().first(std::min<std::uint64_t>(record_stream::longest_text, header.size - done));
    images::read_at(file, done, piece);
    to.send(piece);
  }
}

image_transfers::outcome receive_images(record_stream& from, image_store& store) {
  transfer_header header{};
  try {
    protocol::images_stored stored{};
    kept_parts::file_list parts;

    do {
      std::memcpy(&header, from.receive(sizeof header).data(), sizeof header);
      os::descriptor file = create_nameless_file();
      for (std::uint64_t done = 0; done < header.size; done += record_stream::longest_text)
        images::write_at(
            file.get(), done,
            from.receive(std::min<std::uint64_t>(record_stream::longest_text, header.size - done)));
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

void image_transfers::send(const protocol::copy_images& order, os::keyed_socket socket) {
  run(order.to_host, std::move(socket), [order, store = store_](record_stream& connection) -> outcome {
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

void image_transfers::send(protocol::copy_parts order, os::keyed_socket socket) {
  run(order.to_host, std::move(socket), [order, files = parts_.all()](record_stream& connection) -> outcome {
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

void image_transfers::receive(std::uint32_t from_host, os::keyed_socket socket) {
  run(from_host, std::move(socket),
      [store = store_](record_stream& connection) { return receive_images(connection, *store); });
}

void image_transfers::run(std::uint32_t host, os::keyed_socket socket,
                          std::function<outcome(record_stream&)> work) {
  ::fcntl(socket.get(), F_SETFL, 0);
  const auto entry = transfers_.emplace(transfers_.end(), loop_, host, std::move(socket));
  entry->worker.run(
      [work = std::move(work), socket = entry->socket] {
        record_stream connection(socket->get(), socket->keys.value());
        return work(connection);
      },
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
