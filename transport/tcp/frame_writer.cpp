#include "transport/tcp/frame_writer.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace troupe::tcp {
namespace {

/// Coalescing costs two system calls and an acknowledgement, which a shorter run of frames does not repay.
constexpr unsigned shortest_burst = 3;
constexpr int send_flags = MSG_NOSIGNAL | MSG_DONTWAIT;

std::array<std::byte, padded_header> padded(const frame& head) {
  std::array<std::byte, padded_header> bytes{};
  std::memcpy(bytes.data(), &head, sizeof head);
  return bytes;
}

}  // namespace

void frame_writer::write(const packet_header& header, const payload& bytes, std::uint64_t turn) {
  if (std::exchange(burst_turn_, turn) != turn) burst_length_ = 0;
  if (bytes.size <= small_payload) return write_small(header, bytes);
  end_burst();
  const frame head = frame::of(header, bytes.size, false);
  if (cipher_ != nullptr) return write_encrypted(head, bytes);
  if (!bytes.data.is_dense()) return write_sparse(head, bytes);
  write_dense(head, {bytes.data.data() + bytes.offset, bytes.size});
}

void frame_writer::write_small(const packet_header& header, const payload& bytes) {
  const bool is_burst = is_coalescing_ || ++burst_length_ >= shortest_burst;
  std::array<std::byte, sizeof(frame) + small_payload + os::record_cipher::overhead> room;
  auto whole = std::span(room).subspan(sizeof(os::record_cipher::header), sizeof(frame) + bytes.size);
  const frame head = frame::of(header, bytes.size, is_burst);
  std::memcpy(whole.data(), &head, sizeof head);
  bytes.pack(whole.data() + sizeof head);
  if (cipher_ != nullptr) whole = cipher_->encrypt({whole}, room.data());
  const std::size_t sent = taken(::send(socket_, whole.data(), whole.size(), send_flags));
  if (sent < whole.size()) return hold(whole.subspan(sent), {});
  // Only now: what the kernel keeps back must be behind a frame that asks for the acknowledgement.
  set_coalescing(is_burst);
}

void frame_writer::write_dense(const frame& head, std::span<const std::byte> body) {
  auto front = padded(head);
  std::array<iovec, 2> parts{
      {{front.data(), front.size()}, {const_cast<std::byte*>(body.data()), body.size()}}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const std::size_t sent = taken(::sendmsg(socket_, &message, send_flags));
  if (sent == front.size() + body.size()) return;
  const std::size_t of_front = std::min(sent, front.size());
  hold(std::span(front).subspan(of_front), body.subspan(sent - of_front));
}

void frame_writer::write_sparse(const frame& head, const payload& bytes) {
  block_ = blocks_.take();
  bytes.pack(std::ranges::copy(padded(head), block_.get()).out);
  held_ = {block_.get(), padded_header + bytes.size};
  resume();
}

void frame_writer::write_encrypted(const frame& head, const payload& bytes) {
  block_ = blocks_.take();
  std::byte* const place = block_.get() + sizeof(os::record_cipher::header) + padded_header;
  if (!bytes.data.is_dense()) bytes.pack(place);
  const std::byte* const body = bytes.data.is_dense() ? bytes.data.data() + bytes.offset : place;
  held_ = cipher_->encrypt({padded(head), {body, bytes.size}}, block_.get());
  resume();
}

void frame_writer::hold(std::span<const std::byte> first, std::span<const std::byte> second) {
  end_burst();
  block_ = blocks_.take();
  held_ = {block_.get(),
           std::copy_n(second.data(), second.size(), std::copy_n(first.data(), first.size(), block_.get()))};
}

void frame_writer::resume() {
  held_ = held_.subspan(taken(::send(socket_, held_.data(), held_.size(), send_flags)));
  if (held_.empty()) blocks_.give_back(std::move(block_));
}

std::size_t frame_writer::taken(ssize_t result) {
  if (result >= 0) return bytes_sent_ += result, result;
  if (errno != EAGAIN && errno != EINTR && errno != ENOBUFS && errno != ENOMEM) is_broken_ = true;
  return 0;
}

void frame_writer::end_burst() {
  burst_length_ = 0;
  set_coalescing(false);
}

void frame_writer::set_coalescing(bool coalescing) {
  if (std::exchange(is_coalescing_, coalescing) == coalescing) return;
  const int no_delay = coalescing ? 0 : 1;
  ::setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &no_delay, sizeof no_delay);
}

}  // namespace troupe::tcp
