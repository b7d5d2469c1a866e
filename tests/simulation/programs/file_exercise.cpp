// A file from its opening to its closing (fault rule 23). It is a real one, in memory.
#include <sys/mman.h>
#include <unistd.h>

#include "actors/collective/constructors/construction.hpp"
#include "io/file_operation.hpp"
#include "model/datatype/type_constructors.hpp"
#include "os/system_error.hpp"
#include "tests/simulation/programs/exercises.hpp"

namespace troupe::simulation {
namespace {

using io::coordination;
using io::direction;
using io::pointer_kind;

class file_exercise {
public:
  file_exercise(rank& self, communicator& comm, random_source& plan)
      : self_(self), comm_(comm), plan_(plan.next()), descriptor_(descriptor_for(self, comm)) {}

  bool run() {
    call_("file_open", [&] { open(); });
    if (!file_) return false;
    if (plan_.one_in(4)) call_("file_set_atomicity", [&] { file_->set_atomic(true); });
    if (!call_.has_failed()) plan_.one_in(3) ? append() : interleave();
    call_("file_close", [&] { file_->close(); });
    if (is_written_) self_.require(is_written_(), "what was written stays in the file (rule 23)");
    return !call_.has_failed();
  }

private:
  static int descriptor_for(rank& self, const communicator& comm) {
    os::descriptor& file = self.shared.files[next_child_context(comm, process_id{})];
    if (!file)
      file = os::descriptor(os::checked(::memfd_create("file", MFD_CLOEXEC), "cannot create a file"));
    return file.get();
  }

  void open() {
    info hints;
    hints.set("cb_buffer_size", std::to_string(256 + plan_.up_to(4096)));
    hints.set("cb_nodes", std::to_string(plan_.between(1, 4)));
    file_ = make_ref<io::file>(comm_, fmt::format("/proc/self/fd/{}", descriptor_),
                               io::access_mode{.reads = true, .writes = true}, hints);
  }

  /// The members' runs alternate, so aggregators write them.
  void interleave() {
    const datatype& word = predefined(basic_type::uint32_t_);
    const std::int64_t run_size = run_length_ * word_size;
    call_("file_set_view", [&] {
      file_->set_view([&] {
        const auto tile = make_resized(*make_contiguous(run_length_, word), 0, comm_.size() * run_size);
        return io::view_request{comm_.rank() * run_size, &word, tile, nullptr};
      });
    });
    if (call_.has_failed()) return;
    write(coordination::collective, pointer_kind::individual, [this] {
      const words all = content();
      for (std::size_t index = 0; index < own_.size(); ++index) {
        const std::size_t place =
            (index / run_length_ * comm_.size() + comm_.rank()) * run_length_ + index % run_length_;
        if (place >= all.size() || all[place] != own_[index]) return false;
      }
      return true;
    });
    if (!call_.has_failed()) call_("file_sync", [&] { file_->sync(); });
    if (call_.has_failed()) return;
    words read(own_.size());
    call_("file_read_at_all", [&] {
      transfer(direction::read, coordination::collective, pointer_kind::none, read);
      self_.require(read == own_, "a read that succeeds has the right data (rule 1)");
    });
  }

  /// Through the shared pointer, in the order of the ranks or in any.
  void append() {
    write(plan_.one_in(2) ? coordination::collective : coordination::independent, pointer_kind::shared,
          [this] {
            const words all = content();
            return std::search(all.begin(), all.end(), own_.begin(), own_.end()) != all.end();
          });
  }

  void write(coordination how, pointer_kind pointer, const std::function<bool()>& is_written) {
    if (revoker_ == comm_.rank()) file_->comm().revoke();
    call_("file_write", [&] {
      transfer(direction::write, how, pointer, own_);
      self_.require(is_written(), "a write succeeds only if its bytes were written (rule 23)");
      is_written_ = is_written;
    });
  }

  void transfer(direction way, coordination how, pointer_kind pointer, const words& data) {
    perform(comm_.owner(), io::file_operation(*file_, way, how, {pointer}, view_of(data)));
  }

  [[nodiscard]] words content() const {
    words all(comm_.size() * own_.size());
    all.resize(os::checked(::pread(descriptor_, all.data(), all.size() * word_size, 0), "cannot read") /
               word_size);
    return all;
  }

  static constexpr std::int64_t word_size = sizeof(std::uint32_t);

  rank& self_;
  communicator& comm_;
  random_source plan_;
  const int descriptor_;
  const int run_length_ = 1 + static_cast<int>(plan_.up_to(50));
  const int count_ = run_length_ * plan_.between(1, 8);
  const words own_ = words_from(plan_.next() + comm_.rank(), count_);
  const std::optional<int> revoker_ =
      plan_.one_in(8) ? std::optional(plan_.below(comm_.size())) : std::nullopt;
  fault_catcher call_{self_, comm_, revoker_.has_value()};
  ref<io::file> file_;
  /// Once the write has succeeded: whether its bytes are in the file.
  std::function<bool()> is_written_;
};

}  // namespace

bool try_file(rank& self, communicator& comm, random_source& plan) {
  return file_exercise(self, comm, plan).run();
}

}  // namespace troupe::simulation
