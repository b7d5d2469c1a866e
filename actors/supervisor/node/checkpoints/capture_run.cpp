#include "actors/supervisor/node/checkpoints/capture_run.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <csignal>
#include <deque>

#include "images/files/undo.hpp"
#include "os/io/stream.hpp"
#include "os/memory/memory_file.hpp"
#include "os/process/cgroup.hpp"

namespace troupe::supervisor {
namespace {

/// Carries a failure out of a worker thread.
struct capture_failure : std::exception {
  explicit capture_failure(protocol::step_failed news) : news(std::move(news)) {}

  protocol::step_failed news;
};

std::uint64_t private_memory_of(pid_t pid) {
  unsigned long long resident = 0, shared = 0;
  std::sscanf(os::read_proc(fmt::format("/proc/{}/statm", pid)).c_str(), "%*u %llu %llu", &resident, &shared);
  return (resident - shared) * os::page_size();
}

}  // namespace

struct capture_run::shared_state {
  protocol::attempt_number attempt;
  std::vector<images::stopped_process> ranks;
  shm::segment memory;
  std::shared_ptr<image_store> store;
  std::set<std::string> written_files;
  std::shared_ptr<images::file_history> history;  ///< null if files are not tracked
  std::vector<os::descriptor> files;
  std::deque<images::process_capture> captures;

  template <class Work>
  auto for_rank(std::size_t index, Work work) const try {
    return work();
  } catch (const images::obstacle& found) {
    throw capture_failure({attempt, ranks[index].current, found.what(), found.is_transient});
  } catch (const std::runtime_error& problem) {
    // A fork is killed with its rank, whose end may be reported later.
    const bool is_fork_gone = private_memory_of(ranks[index].fork) == 0;
    throw capture_failure(
        {attempt, ranks[index].current, fmt::format("cannot be saved: {}", problem.what()), is_fork_gone});
  }

  /// Tells whether the ranks must stand still to the end: each page that one writes meanwhile is copied, and
  /// the host may not have the memory for that.
  bool save_shared_state() {
    images::process_capture::host_state host(memory, ranks);
    if (history) {
      host.begun_streams = history->inherited.begun_streams();
      host.local_files = history->local.survey();
    }
    std::uint64_t private_memory = 0;
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      for_rank(index, [&] {
        files.push_back(store->create({attempt, ranks[index].original}));
        captures.emplace_back(ranks[index], files.back().get()).save_shared_state(host);
      });
      private_memory += private_memory_of(ranks[index].pid);
    }
    // Other hosts will read these as the files' old content, and this one may be lost with its cache.
    images::write_through(written_files, images::file_systems::shared);
    return private_memory + private_memory / 4 > os::available_memory();
  }

  std::uint64_t save_private_memory(std::size_t index, bool is_memory_short) {
    return for_rank(index, [&] {
      const auto fork = os::process::find(ranks[index].fork);
      const std::uint64_t size = captures[index].save_private_memory();
      if (fork) fork->signal(SIGKILL);
      if (fork && is_memory_short) {
        // Until it has ended, each page that its rank writes is still copied.
        pollfd end{fork->handle(), POLLIN};
        while (::poll(&end, 1, -1) < 0 && errno == EINTR) continue;
      }
      store->add({attempt, ranks[index].original}, std::move(files[index]));
      if (index == 0 && store->is_durable())
        images::write_through(written_files, images::file_systems::local);
      return size;
    });
  }
};

capture_run::capture_run(os::event_loop& loop, protocol::attempt_number attempt,
                         std::vector<images::stopped_process> ranks, const shm::segment& memory,
                         std::shared_ptr<image_store> store, std::set<std::string> written_files,
                         std::shared_ptr<images::file_history> history, callbacks owner)
    : loop_(loop),
      shared_(new shared_state{attempt, std::move(ranks), shm::segment(memory.share()), std::move(store),
                               std::move(written_files), std::move(history)}),
      owner_(std::move(owner)) {
  workers_.emplace_back(loop).run([shared = shared_] { return shared->save_shared_state(); },
                                  [this](std::future<bool> outcome) {
                                    if (bool must_wait = false; has_succeeded(outcome, must_wait))
                                      save_private_memory(must_wait);
                                  });
}

void capture_run::save_private_memory(bool must_ranks_wait) {
  unsaved_ = shared_->ranks.size();
  for (std::size_t index = 0; index < unsaved_; ++index) {
    workers_.emplace_back(loop_).run(
        [shared = shared_, index, must_ranks_wait] {
          return shared->save_private_memory(index, must_ranks_wait);
        },
        [this, must_ranks_wait](std::future<std::uint64_t> outcome) {
          std::uint64_t size = 0;
          if (!has_succeeded(outcome, size)) return;
          bytes_ += size;
          if (--unsaved_ > 0) return;
          if (must_ranks_wait) owner_.on_captured();
          std::exchange(owner_.on_stored, nullptr)(bytes_);
        });
  }
  if (!must_ranks_wait) owner_.on_captured();
}

template <class Result>
bool capture_run::has_succeeded(std::future<Result>& outcome, Result& result) {
  protocol::step_failed failure{shared_->attempt};
  try {
    result = outcome.get();
    return true;
  } catch (const capture_failure& thrown) {
    failure = thrown.news;
  } catch (const std::exception& problem) {
    failure.cause = problem.what();
  }
  std::exchange(owner_.on_failed, nullptr)(std::move(failure));
  return false;
}

}  // namespace troupe::supervisor
