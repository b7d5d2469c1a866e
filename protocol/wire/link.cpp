#include "protocol/wire/link.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cerrno>

#include "os/system_error.hpp"

namespace troupe::protocol {
namespace {

using frame_header = std::uint32_t;
constexpr std::size_t max_passed_fds = 64;  // the files of a host's shared memory
constexpr std::size_t joined_size = 64 << 10;

struct alignas(cmsghdr) control_space : std::array<char, CMSG_SPACE(max_passed_fds * sizeof(int))> {};

ssize_t send_with(int socket, std::string_view bytes, const std::vector<passed_fd>& passed_fds) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  control_space space{};
  if (!passed_fds.empty()) {
    assert(passed_fds.size() <= max_passed_fds);
    message.msg_control = space.data();
    message.msg_controllen = CMSG_SPACE(passed_fds.size() * sizeof(int));
    auto* control = reinterpret_cast<cmsghdr*>(space.data());
    *control = {CMSG_LEN(passed_fds.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    std::ranges::transform(passed_fds, reinterpret_cast<int*>(CMSG_DATA(control)), &os::descriptor::get);
  }
  return ::sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void collect_passed_fds(msghdr& message, std::deque<passed_fd>& passed_fds) {
  if ((message.msg_flags & MSG_CTRUNC) != 0) os::throw_error(EMFILE, "cannot receive a descriptor");
  const cmsghdr* control = CMSG_FIRSTHDR(&message);
  if (control == nullptr || control->cmsg_type != SCM_RIGHTS) return;
  const auto* files = reinterpret_cast<const int*>(CMSG_DATA(control));
  for (std::size_t index = 0; CMSG_LEN(index * sizeof(int)) < control->cmsg_len; ++index) {
    passed_fds.push_back(std::make_shared<os::descriptor>(files[index]));
  }
}

}  // namespace

void link::queue(frame frame) {
  if (outgoing_.empty() || !frame.passed_fds.empty() || outgoing_.back().bytes.size() > joined_size) {
    outgoing_.push_back({{}, std::move(frame.passed_fds)});
  }
  const auto header = static_cast<frame_header>(frame.bytes.size());
  std::string& out = outgoing_.back().bytes;
  if (!cipher_) {
    out.append(reinterpret_cast<const char*>(&header), sizeof header).append(frame.bytes);
    return;
  }
  auto front = std::as_bytes(std::span<const frame_header>(&header, 1));
  for (auto rest = std::as_bytes(std::span(frame.bytes)); !front.empty() || !rest.empty(); front = {}) {
    const auto piece = rest.first(std::min(rest.size(), longest_record_text - front.size()));
    const std::size_t start = out.size();
    out.resize(start + os::record_cipher::overhead + front.size() + piece.size());
    cipher_->encrypt({front, piece}, reinterpret_cast<std::byte*>(&out[start]));
    rest = rest.subspan(piece.size());
  }
}

bool link::flush() {
  while (!outgoing_.empty()) {
    auto& [bytes, passed_fds] = outgoing_.front();
    const ssize_t size = send_with(socket(), std::string_view(bytes).substr(written_), passed_fds);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (size < 0 && errno == ETOOMANYREFS) os::throw_errno("cannot pass on a descriptor");
    if (size < 0) {
      cut();
      break;
    }
    passed_fds.clear();
    written_ += size;
    if (written_ < bytes.size()) return false;
    outgoing_.pop_front();
    written_ = 0;
  }
  return true;
}

void link::cut() {
  ::shutdown(socket(), SHUT_RDWR);
  outgoing_.clear();
  written_ = 0;
}

void link::wait_until_flushed() {
  pollfd writable{socket(), POLLOUT};
  while (!flush()) ::poll(&writable, 1, -1);
}

link::intake link::read(std::size_t limit, bool wait) {
  incoming_.erase(0, std::exchange(consumed_, 0));
  std::array<char, read_size> buffer;
  iovec data{buffer.data(), std::min(limit, read_size)};
  control_space space;
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = space.data(), .msg_controllen = space.size()};
  const ssize_t size = ::recvmsg(socket(), &message, MSG_CMSG_CLOEXEC | (wait ? 0 : MSG_DONTWAIT));
  if (size < 0 && errno == EINTR) return intake::more;
  if (size < 0 && errno == EAGAIN) return intake::drained;
  if (size <= 0) return intake::closed;
  collect_passed_fds(message, passed_fds_);
  (cipher_ ? encrypted_ : incoming_).append(buffer.data(), size);
  if (cipher_ && !decrypt(*cipher_)) return cut(), intake::closed;
  // The kernel ends a read after a descriptor, however much follows.
  return size == read_size || message.msg_controllen > 0 ? intake::more : intake::drained;
}

bool link::decrypt(os::record_cipher& cipher) {
  auto rest = std::as_writable_bytes(std::span(encrypted_));
  while (rest.size() >= sizeof(os::record_cipher::header)) {
    const std::size_t size = os::record_cipher::size_of_record(rest.data());
    if (size > longest_record_text + os::record_cipher::overhead) return false;
    if (size > rest.size()) break;
    const auto text = cipher.decrypt(rest.first(size));
    if (!text) return false;
    incoming_.append(reinterpret_cast<const char*>(text->data()), text->size());
    rest = rest.subspan(size);
  }
  encrypted_.erase(0, encrypted_.size() - rest.size());
  return true;
}

std::size_t link::missing() const {
  const std::size_t held = incoming_.size() - consumed_;
  frame_header size = 0;
  if (held < sizeof size) return sizeof size - held;
  std::memcpy(&size, &incoming_[consumed_], sizeof size);
  if (size > max_frame_size) throw malformed("a message is too long");
  return sizeof size + size - std::min(held, sizeof size + size);
}

std::optional<std::string_view> link::next_frame() {
  if (missing() > 0) return std::nullopt;
  frame_header size = 0;
  std::memcpy(&size, &incoming_[consumed_], sizeof size);
  const std::size_t start = consumed_ + sizeof size;
  consumed_ = start + size;
  return std::string_view(incoming_).substr(start, size);
}

std::optional<std::string_view> link::wait_for_frame() {
  while (missing() > 0) {
    if (read(missing(), true) == intake::closed) return std::nullopt;
  }
  return next_frame();
}

}  // namespace troupe::protocol
