// The files of mpiexec --heal: images, the manifest and the undo log, and the memory map that an image is
// made from. Where a checksum would keep a fuzzer out, the input is also tried as what the checksum covers.
#include <fmt/core.h>

#include <fstream>

#include "actors/supervisor/job/checkpoints/checkpoint_directory.hpp"
#include "actors/supervisor/job/checkpoints/undo_log.hpp"
#include "images/format/image_file.hpp"
#include "images/format/memory_map.hpp"
#include "os/host.hpp"
#include "os/io/stream.hpp"
#include "protocol/wire/codec.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/scratch_folder.hpp"

namespace troupe::fuzz::healing_files {
namespace {

/// A folder that has only a file of that name, until the next call.
std::filesystem::path folder_with(const char* name, std::string_view content) {
  static const test::scratch_folder folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path)) std::filesystem::remove(entry);
  std::ofstream(folder.path / name, std::ios::binary) << content;
  return folder.path;
}

std::string path_of(const os::descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// -- Images

std::string image_of(const images::process_image& description) {
  const os::descriptor file = os::file_holding("");
  images::image_writer(file.get()).finish(description);
  return os::read_proc(path_of(file));
}

std::optional<images::process_image> read_image(std::string_view content) try {
  const os::descriptor file = os::file_holding(content);
  auto description = images::read_description(file.get());
  images::verify_checksum(file.get());
  return description;
} catch (const std::runtime_error& refusal) {
  require_one_short_line(refusal);
  return std::nullopt;
}

void check_image(std::string_view input) try {
  read_image(input);
  std::string file = image_of(protocol::decode<images::process_image>(input));
  const auto again = read_image(file);
  require(again && image_of(*again) == file, "an image is read as it was written");
  file[std::hash<std::string_view>{}(input) % file.size()] ^= 1;
  require(!read_image(file), "an image with a byte changed is refused");
} catch (const protocol::malformed& refusal) {
  require_one_short_line(refusal);
}

inputs image_seeds() {
  images::process_image description{.host = "n1", .directory = "/home"};
  description.regions.resize(1);
  description.descriptors.resize(1);
  description.local_files.resize(1);
  return {image_of(description), protocol::encode(description).bytes};
}

// -- Memory maps

void check_memory_map(std::string_view input) try {
  const os::descriptor file = os::file_holding(input);
  for (const images::map_entry& entry : images::read_memory_map(path_of(file)))
    require(input.find(entry.path) != input.npos, "a path is as the kernel gave it");
} catch (const std::runtime_error& refusal) {
  require_one_short_line(refusal);
}

inputs memory_map_seeds() {
  return {"7f00-8f00 r-xp 00001000 fe:01 42   /lib/a b.so (deleted)\nSize: 4 kB\nVmFlags: rd ex \n"};
}

// -- Manifests

void check_manifest(std::string_view input) try {
  const std::filesystem::path folder = folder_with("manifest.json", input);
  // As if this program were the directory's copy of Troupe, or it would be refused for being another build.
  std::filesystem::create_symlink(os::installation_prefix(), folder / "installation");
  const supervisor::checkpoint_directory directory(folder, {{"a.out"}}, 1);
  const auto record = directory.earlier_run().value_or(supervisor::checkpoint_record{});
  std::int64_t ranks = 0;
  for (const auto& world : record.worlds) {
    for (const auto& program : world) ranks += program.ranks;
  }
  require(ranks == std::ssize(record.originals), "each rank has an image");
  require(directory.job() < 1U << job_bits, "the job's number fits in an id");
} catch (const std::runtime_error& refusal) {
  require(*refusal.what() != '\0', "a refusal has a cause");
}

inputs manifest_seeds() {
  return {
      fmt::format(R"({{"format":"troupe process images","version":{},"installation":{{"bin/mpiexec":1}},)"
                  R"("command":"a.out","command_hash":1,"job":7,"checkpoint":2,"attempt":3,"input_read":0,)"
                  R"("last_serial":2,"worlds":[[{{"command":["a.out"],"ranks":2}}]],"processes":[1,2]}})",
                  images::format_version)};
}

// -- Undo logs

using changes_by_host = std::vector<std::pair<std::string, protocol::files_changing>>;

std::size_t count_undone_records(supervisor::undo_log& log) {
  std::size_t count = 0;
  log.begin_undo();
  while (const auto step = log.next_undo_step()) count += step->records.size();
  return count;
}

void check_undo_log(std::string_view input) {
  try {
    supervisor::undo_log log(folder_with("1.undo", input), 1);
    count_undone_records(log);
  } catch (const std::runtime_error& refusal) {
    require_one_short_line(refusal);
  }
  try {
    supervisor::undo_log log("", 0);
    std::size_t appended = 0;
    for (auto& [host, changes] : protocol::decode<changes_by_host>(input)) {
      changes.epoch %= 4;
      log.append(host, changes);
      appended += changes.records.size();
    }
    require(count_undone_records(log) >= appended, "every change is undone");
  } catch (const protocol::malformed& refusal) {
    require_one_short_line(refusal);
  }
}

inputs undo_log_seeds() {
  const protocol::files_changing changes{1,
                                         {{"/a", "", protocol::old::directory{0700}},
                                          {"/a/b", "disk", protocol::old::regular_file{10, 0600, 0}},
                                          {"/a/b", "disk", protocol::old::bytes{4, "old"}}}};
  const std::filesystem::path folder = folder_with("other", "");
  supervisor::undo_log(folder, 1).append("n1", changes);
  return {os::read_proc(folder / "1.undo"),
          protocol::encode(changes_by_host{{"n1", changes}, {"n2", changes}}).bytes};
}

const enrolment of_images("process_images", {check_image, image_seeds});
const enrolment of_maps("memory_maps", {check_memory_map, memory_map_seeds});
const enrolment of_manifests("manifests", {check_manifest, manifest_seeds});
const enrolment of_undo_logs("undo_logs", {check_undo_log, undo_log_seeds});

}  // namespace
}  // namespace troupe::fuzz::healing_files
