// What the program has shown of its ability to survive a failure. The supervisors go by this when they decide
// whether the job goes on after a death, and with which status it ends (fault rules 17 and 18).
#pragma once

#include "model/group.hpp"

namespace troupe {

class communicator;
class rank_actor;

class fault_tolerance {
public:
  explicit fault_tolerance(rank_actor& rank) : rank_(rank) {}

  /// The program handles errors, so the job should outlive a death.
  void declare_tolerant();
  /// Undoes `leave_failures_to_supervisors`, for a program that turns out to handle them.
  void take_back_failures();
  /// The program has made a call of ULFM's, so it knows what a failure is.
  void note_ulfm_call();
  /// Under mpiexec --heal: the program is to see no failure, unless it is written for ULFM. An error handler
  /// alone says nothing of that, since mpi4py sets one for every program. False if it is.
  bool leave_failures_to_supervisors();
  /// The program has been told of the failures known so far, so they count as survived.
  void report_failures();
  /// After a failure, the journal shows which processes may have replaced the dead in this communicator.
  void note_new_communicator(const communicator& comm);

  [[nodiscard]] bool is_tolerant() const { return is_tolerant_; }
  /// mpiexec --heal takes checkpoints of this rank.
  [[nodiscard]] bool is_left_to_supervisors() const { return is_left_to_supervisors_; }
  /// It was told of a death, and nothing says that it can deal with one.
  [[nodiscard]] bool may_be_giving_up() const;

private:
  rank_actor& rank_;
  bool is_tolerant_ = false, uses_ulfm_ = false;
  bool is_left_to_supervisors_ = false, has_error_handler_ = false;
  ref<const group> last_noted_;
};

}  // namespace troupe
