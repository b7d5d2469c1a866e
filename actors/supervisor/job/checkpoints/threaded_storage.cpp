#include "actors/supervisor/job/checkpoints/threaded_storage.hpp"

namespace troupe::supervisor {
namespace {

constexpr auto of_the_log = "the log of changes to files: ";

}  // namespace

threaded_storage::threaded_storage(os::event_loop& loop, std::shared_ptr<checkpoint_directory> directory,
                                   std::function<void(const std::string&)> on_failure,
                                   std::function<void()> on_idle)
    : directory_(std::move(directory)),
      on_failure_(std::move(on_failure)),
      on_idle_(std::move(on_idle)),
      worker_(loop) {
  log_ = directory_ ? std::make_shared<undo_log>(
                          directory_->path(), directory_->earlier_run().value_or(checkpoint_record{}).attempt)
                    : std::make_shared<undo_log>("", 0);
}

template <class Work, class Then>
void threaded_storage::run(const char* subject, Work work, Then then) {
  worker_.run(std::move(work), [this, subject, then = std::move(then)](auto outcome) {
    std::optional<decltype(outcome.get())> result;
    try {
      result.emplace(outcome.get());
    } catch (const std::runtime_error& problem) {
      on_failure_(subject + std::string(problem.what()));
    }
    if (result) then(std::move(*result));
    if (idle()) on_idle_();
  });
}

void threaded_storage::log(std::string host, protocol::files_changing changes, std::function<void()> then) {
  run(
      of_the_log,
      [log = log_, host = std::move(host), changes = std::move(changes)] {
        return log->append(host, changes), true;
      },
      [then = std::move(then)](bool /*done*/) { then(); });
}

void threaded_storage::outlive_supervisor(const std::string& folder, protocol::attempt_number first_epoch,
                                          std::uint32_t takeovers,
                                          std::function<void(std::function<void()>)> when_safe) {
  log_ = std::make_shared<undo_log>(directory_ ? directory_->path() : folder, first_epoch, takeovers);
  when_safe_ = std::move(when_safe);
}

void threaded_storage::commit(checkpoint_record whole, std::function<void()> then) {
  const auto work = [log = log_, directory = directory_, whole = std::move(whole)] {
    if (directory) directory->commit(whole);
    log->drop_before(whole.attempt);
    return true;
  };
  when_safe_([this, work, then = std::move(then)] { run("", work, [then](bool /*done*/) { then(); }); });
}

void threaded_storage::drop_abandoned(protocol::attempt_number latest_attempt) {
  const auto work = [directory = directory_, latest_attempt] {
    return directory->drop_abandoned(latest_attempt), true;
  };
  if (directory_) when_safe_([this, work] { run("", work, [](bool /*done*/) {}); });
}

void threaded_storage::drop_all() {
  const auto work = [log = log_, directory = directory_] {
    log->drop_before(UINT64_MAX);
    if (directory) directory->remove();
    return true;
  };
  when_safe_([this, work] { run("", work, [](bool /*done*/) {}); });
}

void threaded_storage::begin_undo() {
  run(
      of_the_log, [log = log_] { return log->begin_undo(), true; }, [](bool /*done*/) {});
}

void threaded_storage::next_undo_step(std::function<void(std::optional<undo_step>)> then) {
  run(
      of_the_log, [log = log_] { return log->next_undo_step(); }, std::move(then));
}

}  // namespace troupe::supervisor
