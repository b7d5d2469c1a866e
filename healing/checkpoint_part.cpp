#include "healing/checkpoint_part.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "os/kernel_constants.hpp"
#include "os/memory/memory_file.hpp"
#include "os/system_error.hpp"

namespace troupe::healing {
namespace {

struct region_header {
  std::uint64_t name_size, content_size;
};

// No name has a null byte, so one can set off what kind of region it is.
constexpr char shared_mark = 's', block_mark = 'b';

std::string stored_name_of(const region& each) {
  std::string name(each.name);
  if (each.kind == region::sharing::shared) name += {'\0', shared_mark};
  if (each.kind == region::sharing::block) {
    name += {'\0', block_mark};
    name.append(reinterpret_cast<const char*>(&each.offset), sizeof each.offset);
  }
  return name;
}

region region_from(std::string_view stored_name, std::span<std::byte> content) {
  region found{stored_name.substr(0, stored_name.find('\0')), region::sharing::own, 0, content};
  const std::string_view mark = stored_name.substr(std::min(found.name.size() + 1, stored_name.size()));
  if (mark.starts_with(shared_mark)) found.kind = region::sharing::shared;
  if (mark.starts_with(block_mark) && mark.size() == 1 + sizeof found.offset) {
    found.kind = region::sharing::block;
    std::memcpy(&found.offset, &mark[1], sizeof found.offset);
  }
  return found;
}

std::optional<region> take_region(std::span<std::byte>& rest) {
  region_header header{};
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  const auto body = rest.subspan(sizeof header);
  if (header.name_size > body.size() || header.content_size > body.size() - header.name_size)
    return std::nullopt;
  rest = body.subspan(header.name_size + header.content_size);
  return region_from({reinterpret_cast<const char*>(body.data()), header.name_size},
                     body.subspan(header.name_size, header.content_size));
}

}  // namespace

struct alignas(os::cache_line) checkpoint_part::header {
  std::atomic<std::uint64_t> number, stored;
  std::uint64_t attempt;
  std::int32_t rank, ranks;
  std::uint64_t size, positions_size;
};

checkpoint_part::checkpoint_part(os::descriptor file)
    : file_(std::move(file)), memory_(file_.get(), 0, ::lseek(file_.get(), 0, SEEK_END)) {}

void checkpoint_part::capture(std::span<const region> regions, std::string_view positions) {
  std::size_t size = 0;
  for (const region& each : regions)
    size += sizeof(region_header) + stored_name_of(each).size() + each.content.size();
  resize(size, positions.size());
  std::byte* next = bytes().data();
  const auto append = [&](auto some) {
    const auto bytes = std::as_bytes(some);
    next = std::copy_n(bytes.data(), bytes.size(), next);
  };
  for (const region& each : regions) {
    const std::string name = stored_name_of(each);
    const region_header sizes{name.size(), each.content.size()};
    append(std::span(&sizes, 1));
    append(std::span(name));
    append(each.content);
  }
  append(std::span(positions));
}

void checkpoint_part::resize(std::size_t size, std::size_t positions_size) {
  const std::size_t needed = sizeof(header) + size + positions_size;
  if (needed > memory_.size()) {
    os::descriptor fresh(
        file_ ? -1
              : os::checked(::memfd_create("troupe-kept", MFD_CLOEXEC), "cannot make room for a checkpoint"));
    const int file = file_ ? file_.get() : fresh.get();
    // Room to grow costs nothing until it is used.
    const std::size_t room = std::max<std::size_t>(
        needed, std::min<std::uint64_t>(needed + needed / 4, os::largest_memory_file()));
    os::resize_memory_file(file, room);
    memory_ = os::mapping(file, 0, room);
    populated_ = 0;
    if (fresh) file_ = std::move(fresh);
  }
  // One call costs much less than a fault for each page.
  if (needed > populated_) ::madvise(memory_.data(), populated_ = needed, MADV_POPULATE_WRITE);
  auto& head = memory_.as<header>();
  head.number = 0;
  head.size = size;
  head.positions_size = positions_size;
}

void checkpoint_part::set_label(const part_label& label) {
  auto& head = memory_.as<header>();
  head.stored = label.stored;
  head.attempt = label.attempt;
  head.rank = label.rank;
  head.ranks = label.ranks;
  head.number = label.number;
}

void checkpoint_part::note_stored(std::uint64_t number) { memory_.as<header>().stored = number; }

part_label checkpoint_part::label() const {
  if (!file_) return {};
  const auto& head = memory_.as<header>();
  return {head.number, head.attempt, head.stored, head.rank, head.ranks};
}

std::span<std::byte> checkpoint_part::bytes() const {
  return file_ ? std::span(memory_.data() + sizeof(header), memory_.as<header>().size)
               : std::span<std::byte>();
}

std::string_view checkpoint_part::positions() const {
  if (!file_) return {};
  return {reinterpret_cast<const char*>(bytes().data() + bytes().size()),
          memory_.as<header>().positions_size};
}

std::vector<region> checkpoint_part::regions() const {
  std::vector<region> all;
  std::span<std::byte> rest = bytes();
  while (const auto next = take_region(rest)) all.push_back(*next);
  return all;
}

}  // namespace troupe::healing
