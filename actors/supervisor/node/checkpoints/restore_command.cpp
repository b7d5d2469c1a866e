#include "actors/supervisor/node/checkpoints/restore_command.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include "images/format/image_file.hpp"
#include "images/restore/restore_order.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "os/memory/memory_file.hpp"
#include "os/system_error.hpp"
#include "protocol/messages/attachment.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::supervisor {

os::command restore_commands::command_for(const protocol::launch& order, std::size_t index,
                                          int checkpoint_socket, bool is_spare) {
  const protocol::launch_origin& origin = order.origin;
  const process_id original = origin.original_of(order.processes[index]);
  const std::string name = fmt::format("rank {}", order.ranks[index].rank);
  image_ = store_->open({origin.checkpoint, original});
  images::restore_order restore{
      name + " on " + order.host_name, original, origin.aliases, image_.get(), checkpoint_socket, is_spare};
  std::map<images::file_identity, int> stand_ins;
  try {
    const images::process_image description = images::read_description(image_.get());
    if (history_) history_->local.add(description);
    for (const auto& part : description.nameless_files) stand_ins[part.file] = stand_in_for(original, part);
  } catch (const std::runtime_error& flaw) {
    throw std::runtime_error(fmt::format("cannot restore {}: its image {}", name, flaw.what()));
  }
  restore.nameless_files.assign(stand_ins.begin(), stand_ins.end());
  for (const os::descriptor& file : segment_) restore.segment.push_back(file.get());
  order_file_ = os::file_holding(protocol::encode(restore).bytes);

  const std::string program = os::installation_prefix() + "/libexec/troupe-restore";
  os::command what{.file = program,
                   .arguments = {program, std::to_string(order_file_.get())},
                   .environment = os::environment(),
                   .cpus = order.ranks[index].cpus,
                   .inherited = restore.segment};
  std::erase_if(what.environment, [](const std::string& entry) {
    return entry.starts_with(protocol::supervisor_variable + std::string("="));
  });
  what.inherited.insert(what.inherited.end(), {image_.get(), order_file_.get(), checkpoint_socket});
  for (const auto& [identity, file] : stand_ins) what.inherited.push_back(file);
  return what;
}

int restore_commands::stand_in_for(process_id original, const images::nameless_file_part& part) {
  os::descriptor& file = nameless_files_[{node_of(original), part.file}];
  if (!file)
    file = os::descriptor(os::checked(::memfd_create("troupe-restored", MFD_CLOEXEC), "needs memory"));
  if (std::cmp_less(::lseek(file.get(), 0, SEEK_END), part.least_size))
    os::resize_memory_file(file.get(), part.least_size);
  return file.get();
}

}  // namespace troupe::supervisor
