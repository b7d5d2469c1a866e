// How two supervisors prove to each other that they know the job's secret, without showing it.
//
//   caller -> hello: who calls whom and why, and a nonce
//   callee -> challenge: a nonce, and its proof
//   caller -> its proof
//   callee -> one byte
//
// Every step has a fixed size, so a stranger can make nobody allocate, and no byte after the last is read.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "protocol/messages/job_settings.hpp"

namespace troupe::auth {

/// Stands for the job supervisor where a host is expected.
inline constexpr protocol::host_index the_job = ~protocol::host_index{0};

/// Stands for the caller, where a process is expected, on a link of the relay tree.
inline constexpr process_id the_relay{~std::uint64_t{0}};
/// The same, on a connection that only asks whether the callee is there.
inline constexpr process_id the_probe{~std::uint64_t{1}};
/// The same, on a connection that carries process images.
inline constexpr process_id the_image_copy{~std::uint64_t{2}};

/// The same, on a connection of the `troupe` command to a detached job.
inline constexpr process_id the_control_client{~std::uint64_t{3}};

/// What a connection is for. Without processes, it is for the supervisors themselves.
struct connection_id {
  protocol::host_index caller, callee;
  process_id from{}, to{};
};

using digest = std::array<unsigned char, 32>;

struct hello {
  connection_id purpose;
  digest nonce;
};
static_assert(sizeof(hello) == 56 && std::has_unique_object_representations_v<hello>);

struct challenge {
  digest nonce;
  digest proof;
};
static_assert(sizeof(challenge) == 64);

enum class role : std::uint8_t { caller, callee };

std::string make_secret();
digest make_nonce();
/// Covers both nonces, the connection id and the prover's role, so it is of no use on any other connection.
digest prove(const std::string& secret, role prover, const hello& opening, const digest& callee_nonce);
bool same_proof(const digest& one, const digest& other);

/// Gathers one step of the handshake from a socket.
class step_reader {
public:
  enum result : std::uint8_t { waiting, complete, broken };

  template <class Step>
  result read(int socket, Step& step) {
    return read(socket, &step, sizeof step);
  }

private:
  result read(int socket, void* step, std::size_t size);

  std::size_t received_ = 0;
};

/// A new socket has room for any step, so failure means that the connection is broken.
bool send_step(int socket, const void* step, std::size_t size);

}  // namespace troupe::auth
