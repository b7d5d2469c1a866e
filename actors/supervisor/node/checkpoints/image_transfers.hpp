// Copies images, and parts of named checkpoints, between hosts. Each copy has an encrypted connection,
// and a thread at each end.
#pragma once

#include <list>

#include "actors/supervisor/node/checkpoints/image_store.hpp"
#include "actors/supervisor/node/checkpoints/kept_parts.hpp"
#include "actors/supervisor/node/checkpoints/record_stream.hpp"
#include "os/io/worker_thread.hpp"

namespace troupe::supervisor {

class image_transfers {
public:
  struct outcome {
    std::optional<protocol::checkpoint_report> report;
    kept_parts::file_list parts;
  };

  image_transfers(os::event_loop& loop, std::shared_ptr<image_store> store, kept_parts& parts,
                  std::function<void(protocol::checkpoint_report)> report)
      : loop_(loop), store_(std::move(store)), parts_(parts), report_(std::move(report)) {}

  void send(const protocol::copy_images& order, os::keyed_socket socket);
  void send(protocol::copy_parts order, os::keyed_socket socket);
  void receive(std::uint32_t from_host, os::keyed_socket socket);
  /// A lost host closes no connection.
  void abandon(std::uint32_t host);

private:
  struct transfer {
    transfer(os::event_loop& loop, std::uint32_t host, os::keyed_socket connection)
        : host(host), socket(std::make_shared<os::keyed_socket>(std::move(connection))), worker(loop) {}

    std::uint32_t host;
    std::shared_ptr<os::keyed_socket> socket;
    os::worker_thread worker;
  };

  void run(std::uint32_t host, os::keyed_socket socket, std::function<outcome(record_stream&)> work);

  os::event_loop& loop_;
  std::shared_ptr<image_store> store_;
  kept_parts& parts_;
  std::function<void(protocol::checkpoint_report)> report_;
  std::list<transfer> transfers_;
};

}  // namespace troupe::supervisor
