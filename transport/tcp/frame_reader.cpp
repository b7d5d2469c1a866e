#include "transport/tcp/frame_reader.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

namespace troupe::tcp {
namespace {

/// How far to read past what is known to be due. If a stream starts there, that much of it is copied twice.
constexpr std::size_t read_ahead = 16 << 10;
static_assert(packet_limits.eager + read_ahead <= largest_frame);

read_result result_of(ssize_t got, std::size_t wanted) {
  if (got > 0) return static_cast<std::size_t>(got) < wanted ? read_result::all : read_result::some;
  return got < 0 && (errno == EAGAIN || errno == EINTR) ? read_result::nothing : read_result::closed;
}

void acknowledge(int socket) {
  // Linux takes an even value to mean just this once, so later acknowledgements still ride on replies.
  const int once = 2;
  ::setsockopt(socket, IPPROTO_TCP, TCP_QUICKACK, &once, sizeof once);
}

}  // namespace

read_result frame_reader::read(int socket) {
  if (missing_ > 0 && current_.kind == stream_kind && begin_ == end_) {
    const std::span<std::byte> destination = sink_.stream_destination(current_.header());
    if (!destination.empty())
      return read_in_place(socket, destination.first(std::min(destination.size(), missing_)));
  }
  const read_result result = read_into_block(socket);
  compact();
  return result;
}

read_result frame_reader::read(int socket, os::record_cipher& cipher) {
  if (!block_) block_ = blocks_.take();
  // The start of a record is at the start of the block.
  const std::size_t due =
      end_ >= sizeof(os::record_cipher::header) ? os::record_cipher::size_of_record(block_.get()) : 0;
  const std::size_t wanted = std::min(due + read_ahead, largest_record) - end_;
  const ssize_t got = ::recv(socket, block_.get() + end_, wanted, MSG_DONTWAIT);
  read_result result = result_of(got, wanted);
  if (got > 0) {
    bytes_read_ += got;
    end_ += got;
    if (!deliver_records(cipher)) {
      result = read_result::closed;
    } else if (current_.wants_ack != 0) {
      acknowledge(socket);
    }
  }
  if (end_ == 0) blocks_.give_back(std::move(block_));
  return result;
}

bool frame_reader::deliver_records(os::record_cipher& cipher) {
  std::span<std::byte> rest(block_.get(), std::exchange(end_, 0));
  while (rest.size() >= sizeof(os::record_cipher::header)) {
    const std::size_t size = os::record_cipher::size_of_record(rest.data());
    if (size > largest_record) return false;
    if (size > rest.size()) break;
    const auto text = cipher.decrypt(rest.first(size));
    if (!text || text->size() < sizeof current_) return false;
    std::memcpy(&current_, text->data(), sizeof current_);
    if (!current_.is_valid() || text->size() != current_.payload_offset() + current_.size) return false;
    if (current_.kind != stream_kind || current_.size > 0)
      sink_.receive(sender_, current_.header(), text->last(current_.size));
    rest = rest.subspan(size);
  }
  if (rest.data() != block_.get()) std::memmove(block_.get(), rest.data(), rest.size());
  end_ = rest.size();
  return true;
}

read_result frame_reader::read_in_place(int socket, std::span<std::byte> destination) {
  const ssize_t got = ::recv(socket, destination.data(), destination.size(), MSG_DONTWAIT);
  const read_result result = result_of(got, destination.size());
  if (got <= 0) return result;
  bytes_read_ += got;
  if (current_.wants_ack != 0) acknowledge(socket);
  deliver_stream(destination.first(got));
  return result;
}

read_result frame_reader::read_into_block(int socket) {
  if (!block_) block_ = blocks_.take();
  const std::size_t wanted = std::min(missing_ + read_ahead, largest_frame - end_);
  const ssize_t got = ::recv(socket, block_.get() + end_, wanted, MSG_DONTWAIT);
  const read_result result = result_of(got, wanted);
  if (got <= 0) return result;
  bytes_read_ += got;
  end_ += got;
  if (!deliver()) return read_result::closed;
  if (current_.wants_ack != 0) acknowledge(socket);
  return result;
}

bool frame_reader::deliver() {
  while (begin_ < end_) {
    if (missing_ == 0) {
      if (end_ - begin_ < sizeof current_) break;
      std::memcpy(&current_, block_.get() + begin_, sizeof current_);
      if (!current_.is_valid()) return false;
      if (end_ - begin_ < current_.payload_offset()) break;
      begin_ += current_.payload_offset();
      missing_ = current_.size;
    }
    const std::span<const std::byte> bytes(block_.get() + begin_, std::min(missing_, end_ - begin_));
    if (current_.kind != stream_kind && bytes.size() < missing_) break;
    begin_ += bytes.size();
    if (current_.kind == stream_kind) {
      if (!bytes.empty()) deliver_stream(bytes);
    } else {
      missing_ = 0;
      sink_.receive(sender_, current_.header(), bytes);
    }
  }
  return true;
}

void frame_reader::deliver_stream(std::span<const std::byte> bytes) {
  missing_ -= bytes.size();
  sink_.receive(sender_, current_.header(), bytes);
}

void frame_reader::compact() {
  if (begin_ == end_) {
    begin_ = end_ = 0;
    blocks_.give_back(std::move(block_));
  } else if (begin_ + missing_ + read_ahead > largest_frame) {
    std::memmove(block_.get(), block_.get() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
}

}  // namespace troupe::tcp
