#include "actors/supervisor/job/console/output_files.hpp"

#include <fcntl.h>

#include <filesystem>
#include <map>
#include <set>

#include "os/io/stream.hpp"
#include "os/system_error.hpp"

namespace troupe::supervisor {

class output_files::open_files {
public:
  void append(const std::string& path, std::string_view text) {
    if (!open_.contains(path)) open(path);
    if (const int cause = os::write_all(open_.at(path).get(), text))
      os::throw_error(cause, "cannot write " + path);
  }

private:
  /// The hosts' links need descriptors too.
  static constexpr std::size_t most_open = 256;

  void open(const std::string& path) {
    if (open_.size() == most_open) open_.erase(open_.begin());
    const bool is_new = created_.insert(path).second;
    std::error_code left_to_open;
    if (is_new) std::filesystem::create_directories(std::filesystem::path(path).parent_path(), left_to_open);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (is_new ? O_TRUNC : 0);
    open_.emplace(path, os::checked(::open(path.c_str(), flags, 0666), "cannot write " + path));
  }

  std::set<std::string> created_;
  std::map<std::string, os::descriptor> open_;
};

output_files::output_files(os::event_loop& loop, std::function<void(const std::string&)> on_failure)
    : on_failure_(std::move(on_failure)), files_(std::make_shared<open_files>()), worker_(loop) {}

void output_files::append(std::string path, std::string text, std::function<void()> on_written) {
  worker_.run([files = files_, path = std::move(path),
               text = std::move(text)] { return files->append(path, text), true; },
              [this, on_written = std::move(on_written)](std::future<bool> result) {
                try {
                  result.get();
                } catch (const std::runtime_error& failure) {
                  on_failure_(failure.what());
                }
                on_written();
              });
}

}  // namespace troupe::supervisor
