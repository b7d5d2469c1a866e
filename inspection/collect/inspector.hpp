// The job supervisor's part in inspection: it keeps the journal, answers `troupe`, and kills on request.
#pragma once

#include <random>

#include "inspection/collect/control_server.hpp"
#include "inspection/collect/snapshot_collector.hpp"
#include "inspection/format/inspection_settings.hpp"
#include "inspection/journal/journal.hpp"
#include "os/io/background_writer.hpp"

namespace troupe::inspection {

class inspector {
public:
  struct effects {
    host_sender send;
    std::function<void(const std::string&)> tell_user;
    std::function<void()> on_journal_written;
    /// Calls back with why there is none, or with nothing once it is in the journal.
    std::function<void(bool stops, std::function<void(const std::string&)>)> take_checkpoint;
    /// Calls back with why it is refused, or with nothing once it is done.
    std::function<void(const requests::change_host&, const std::function<void(const std::string&)>&)>
        change_host;
    std::function<void(int signal)> pass_signal;
  };

  inspector(os::event_loop& loop, std::uint32_t job, const inspection_settings& settings, effects out);

  [[nodiscard]] const job_history& past() const { return journal_.past(); }
  void record(subject about, entry_content what);
  /// In seconds since the job started.
  [[nodiscard]] double now() const { return journal_.now(); }

  // For a detached job.
  void redirect_journal(std::function<void(const std::string&)> store) {
    journal_.store_with(std::move(store));
  }
  void serve(os::keyed_socket client) { control_server_.add_client(std::move(client)); }
  auto saved_fields() { return std::tie(journal_); }
  void take_over();

  void receive(label sender, const protocol::journal_note& note);
  void receive(protocol::host_index host, const protocol::inspection_result& answer) {
    snapshot_collector_.receive(host, answer);
  }
  void receive(const protocol::crash_stack& crash);

  /// Prints the diagnosis that `troupe why` would. The hosts inspect their ranks before they carry out any
  /// later order.
  void print_diagnosis();
  [[nodiscard]] bool is_explaining() const { return is_explaining_; }
  /// Writes the journal's last entry.
  void close(std::int32_t status);
  [[nodiscard]] bool is_journal_written() const { return journal_file_.idle(); }

private:
  void serve(control_server::client_id client, const requests::take_snapshot& query);
  void serve(control_server::client_id client, requests::follow query);
  void serve(control_server::client_id client, const requests::kill_rank& query);
  void serve(control_server::client_id client, const requests::kill_host& query);
  void serve(control_server::client_id client, requests::take_checkpoint query);
  void serve(control_server::client_id client, const requests::change_host& query);
  void serve(control_server::client_id client, requests::pass_signal query);
  void update_followers();
  void kill(label victim, const std::string& by);
  void kill_random_rank();

  effects out_;
  os::background_writer journal_file_;
  journal journal_;
  snapshot_collector snapshot_collector_;
  control_server control_server_;
  /// The clients of `troupe events --follow`, each with the number of the last entry that it was sent.
  std::map<control_server::client_id, std::uint64_t> followers_;
  os::timer on_new_entries_;
  call_stack last_crash_;
  bool is_explaining_ = false;

  std::chrono::milliseconds chaos_period_;
  std::uint64_t seed_;
  std::optional<std::mt19937_64> random_;
  os::timer chaos_;
};

}  // namespace troupe::inspection
