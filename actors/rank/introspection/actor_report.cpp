#include "actors/rank/introspection/actor_report.hpp"

#include "protocol/wire/translate.hpp"
#include "transport/host/status_board.hpp"

namespace troupe {

const shm::status_board* own_status_board = nullptr;

void publish_actors(inspection::actor_list all) {
  if (own_status_board == nullptr) return;
  while (!own_status_board->post(shm::status_board::topic::actors,
                                 protocol::encode_with_current_ids(all).bytes)) {
    if (all.actors.empty()) all.delays.resize(all.delays.size() / 2);
    all.names.resize(all.names.size() / 2);
    const std::size_t kept = all.actors.size() * 3 / 4;
    all.omitted += all.actors.size() - kept;
    all.actors.resize(kept);
  }
}

}  // namespace troupe
