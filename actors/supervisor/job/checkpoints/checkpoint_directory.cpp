#include "actors/supervisor/job/checkpoints/checkpoint_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "actors/supervisor/node/checkpoints/image_store.hpp"
#include "images/format/image_file.hpp"
#include "images/format/platform.hpp"
#include "inspection/diagnose/wording.hpp"
#include "os/io/stream.hpp"
#include "os/system_error.hpp"
#include "protocol/wire/codec.hpp"

namespace troupe::supervisor {
namespace {

namespace fs = std::filesystem;

constexpr auto manifest_name = "/manifest.json";
constexpr auto manifest_format = "troupe process images";

/// For the files that start with an attempt's number, and end in ".image" or ".undo".
template <class Visitor>
void for_each_numbered_file(const std::string& folder, Visitor visit) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (std::isdigit(path.filename().native()[0]) != 0 &&
        (path.extension() == ".image" || path.extension() == ".undo"))
      visit(path, std::strtoull(path.filename().c_str(), nullptr, 10));
  }
}

/// Arguments need not be UTF-8, so the manifest's text of them is only for people.
std::uint64_t hash_of_command(const checkpoint_directory::command& programs) {
  return images::hash_of(protocol::encode(programs).bytes);
}

}  // namespace

checkpoint_directory::checkpoint_directory(const std::string& parent, command programs,
                                           std::uint32_t fresh_job, bool is_forced)
    : programs_(std::move(programs)), job_(fresh_job) {
  std::error_code problem;
  fs::create_directories(parent, problem);
  if (problem)
    os::throw_error(problem.value(), fmt::format("cannot make the checkpoint directory {}", parent));
  path_ = fs::canonical(parent) / "images";
  if (::mkdir(path_.c_str(), S_IRWXU) != 0 && errno != EEXIST) os::throw_errno("cannot make " + path_);
  path_ = fs::canonical(path_);
  // An image is code that its reader runs.
  struct stat status {};
  if (::stat(path_.c_str(), &status) != 0 || status.st_uid != ::geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    throw std::runtime_error(fmt::format("{} must be yours, and no one else may write to it", path_));
  lock_ = os::descriptor(
      os::checked(::open((path_ + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR),
                  "cannot write to " + path_));
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw std::runtime_error(fmt::format("another job is using the checkpoint directory {}", parent));

  if (fs::exists(path_ + manifest_name)) {
    read_manifest(is_forced);
    check_images();
  } else {
    for_each_numbered_file(path_, [&](const fs::path& file, protocol::attempt_number /*attempt*/) {
      throw std::runtime_error(
          fmt::format("{} has no manifest.json: remove it to start afresh", file.parent_path().native()));
    });
    const kept_installation copy(path_);
    if (copy.is_running())
      throw std::runtime_error(fmt::format("{} holds no run for this copy of mpiexec to resume", path_));
    installed_files_ = copy.make();
    write_manifest({});
  }
}

checkpoint_directory::checkpoint_directory(std::string path, command programs, std::uint32_t job)
    : path_(std::move(path)),
      programs_(std::move(programs)),
      job_(job),
      lock_(::open((path_ + "/lock").c_str(), O_RDWR | O_CLOEXEC)) {
  // The last supervisor may still hold it, if its host has crashed.
  ::flock(lock_.get(), LOCK_EX | LOCK_NB);
  if (fs::exists(path_ + manifest_name)) read_manifest(true);
}

void checkpoint_directory::read_manifest(bool is_forced) try {
  const os::descriptor file(os::checked(::open((path_ + manifest_name).c_str(), O_RDONLY | O_CLOEXEC),
                                        fmt::format("cannot read {}{}", path_, manifest_name)));
  const auto manifest = nlohmann::json::parse(os::read_all(file.get()));
  // This much must hold for every format, past and future.
  manifest.at("installation").get_to(installed_files_);
  require_same_build();

  if (manifest.at("format") != manifest_format || manifest.at("version") != images::format_version) {
    throw std::runtime_error(fmt::format("{} is of format {}, and this Troupe reads format {}", path_,
                                         manifest.at("version").dump(), images::format_version));
  }
  if (manifest.at("command_hash") != hash_of_command(programs_) && !is_forced) {
    throw std::runtime_error(
        fmt::format("{} holds a run of another command: {}. Remove it to start afresh, or "
                    "give --force-resume to go on with that run",
                    path_, manifest.at("command").get<std::string>()));
  }
  job_ = manifest.at("job").get<std::uint32_t>() % (1U << job_bits);
  earlier_run_ = {manifest.at("attempt"),
                  manifest.at("checkpoint"),
                  {},
                  manifest.at("processes").get<std::vector<process_id>>(),
                  manifest.at("input_read"),
                  manifest.at("last_serial")};
  std::int64_t ranks = 0;
  for (const auto& programs : manifest.at("worlds")) {
    saved_world& world = earlier_run_->worlds.emplace_back();
    for (const auto& each : programs) world.push_back({each.at("command"), each.at("ranks")});
    const auto is_unsound = [](const auto& program) { return program.command.empty() || program.ranks < 0; };
    if (std::ranges::any_of(world, is_unsound)) refuse_damaged_manifest();
    for (const auto& program : world) ranks += program.ranks;
  }
  if (ranks != std::ssize(earlier_run_->originals) || (ranks == 0) != (earlier_run_->attempt == 0))
    refuse_damaged_manifest();
  committed_ = earlier_run_->attempt;
} catch (const nlohmann::json::exception&) {
  refuse_damaged_manifest();
}

void checkpoint_directory::require_same_build() const {
  if (!installed_files_.contains("bin/mpiexec")) refuse_damaged_manifest();
  const kept_installation copy(path_);
  if (!copy.is_needed(installed_files_)) return;
  try {
    copy.verify(installed_files_);
  } catch (const std::runtime_error& problem) {
    throw std::runtime_error(
        fmt::format("cannot resume a run of another build of Troupe: {}", problem.what()));
  }
  throw other_build(copy.mpiexec());
}

void checkpoint_directory::refuse_damaged_manifest() const {
  throw std::runtime_error(fmt::format("{}{} is damaged", path_, manifest_name));
}

void checkpoint_directory::check_images() const {
  const checkpoint_record whole = earlier_run_.value_or(checkpoint_record{});
  for (const process_id original : whole.originals) {
    const std::string path = path_ + '/' + image_name{whole.attempt, original}.file_name();
    try {
      const os::descriptor file(os::checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "cannot be opened"));
      images::require_same_program(images::read_description(file.get()));
    } catch (const std::runtime_error& problem) {
      throw std::runtime_error(fmt::format("cannot resume from checkpoint {}: its image {} {}", whole.number,
                                           path, problem.what()));
    }
  }
}

void checkpoint_directory::write_manifest(const checkpoint_record& whole) {
  std::string typed;
  for (const auto& program : programs_)
    typed += (typed.empty() ? "" : " : ") + inspection::command_line(program);
  auto worlds = nlohmann::ordered_json::array();
  for (const saved_world& world : whole.worlds) {
    auto& programs = worlds.emplace_back();
    for (const auto& each : world) programs.push_back({{"command", each.command}, {"ranks", each.ranks}});
  }
  const nlohmann::ordered_json manifest{{"format", manifest_format},
                                        {"version", images::format_version},
                                        {"installation", installed_files_},
                                        {"command", typed},
                                        {"command_hash", hash_of_command(programs_)},
                                        {"job", job_},
                                        {"checkpoint", whole.number},
                                        {"attempt", whole.attempt},
                                        {"input_read", whole.input_read},
                                        {"last_serial", whole.last_serial},
                                        {"worlds", worlds},
                                        {"processes", whole.originals}};
  const std::string path = path_ + manifest_name, draft = path + ".new", doing = "cannot write " + path;
  const os::descriptor file(
      os::checked(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR), doing));
  const std::string text = manifest.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
  if (const int cause = os::write_all(file.get(), text); cause != 0) os::throw_error(cause, doing);
  os::checked(::fsync(file.get()), doing);
  os::checked(::rename(draft.c_str(), path.c_str()), doing);
  ::fsync(os::descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)).get());
  committed_ = whole.attempt;
}

protocol::attempt_number checkpoint_directory::latest_attempt() const {
  protocol::attempt_number latest = committed_;
  for_each_numbered_file(path_, [&](const fs::path& /*file*/, protocol::attempt_number attempt) {
    latest = std::max(latest, attempt);
  });
  return latest;
}

void checkpoint_directory::commit(const checkpoint_record& whole) {
  write_manifest(whole);
  tidy(whole.attempt);
}

void checkpoint_directory::tidy(protocol::attempt_number kept) const {
  for_each_numbered_file(path_, [&](const fs::path& file, protocol::attempt_number attempt) {
    if (attempt < kept) ::unlink(file.c_str());
  });
}

void checkpoint_directory::close(bool has_succeeded, bool was_interrupted) {
  // A job that has failed by itself before any checkpoint leaves its files to the user, as they are.
  if (!is_removed_ && !has_succeeded && (was_interrupted || committed_ != 0)) return;
  remove();
  release();
}

void checkpoint_directory::drop_abandoned(protocol::attempt_number latest_attempt) const {
  if (!lock_) return;
  for_each_numbered_file(path_, [&](const fs::path& file, protocol::attempt_number attempt) {
    if (file.extension() == ".image" && attempt != committed_ && attempt <= latest_attempt)
      ::unlink(file.c_str());
  });
}

void checkpoint_directory::remove() {
  if (!lock_) return;
  // A manifest must never name images that are gone.
  if (committed_ != 0) ::unlink((path_ + manifest_name).c_str());
  tidy(UINT64_MAX);
  ::unlink((path_ + manifest_name).c_str());
  is_removed_ = true;
  if (!kept_installation(path_).is_running()) release();
}

void checkpoint_directory::release() {
  if (!lock_) return;
  kept_installation(path_).remove();
  ::unlink((path_ + "/lock").c_str());
  lock_ = {};
  ::rmdir(path_.c_str());
}

}  // namespace troupe::supervisor
