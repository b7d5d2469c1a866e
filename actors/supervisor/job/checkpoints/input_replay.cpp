#include "actors/supervisor/job/checkpoints/input_replay.hpp"

#include <algorithm>
#include <utility>

namespace troupe::supervisor {

void input_replay::start_at(std::uint64_t offset) {
  if (offset < kept_from_) return out_.on_forgotten();
  next_ = offset;
  if (!window_) forget_before(offset);
  on_taken();
}

void input_replay::forget_before(std::uint64_t offset) {
  needed_from_ = offset;
  const std::uint64_t needless = std::min<std::uint64_t>(offset - kept_from_, kept_.size());
  kept_.erase(0, needless);
  kept_from_ += needless;
}

void input_replay::on_read(const std::string& text) {
  is_reading_ = false;
  has_ended_ = text.empty();
  kept_ += text;
  // Seldom, since it moves all that is kept.
  forget_before(window_ && next_ > kept_from_ + 2 * *window_ ? next_ - *window_ : needed_from_);
  if (has_ended_ && kept_from_ < needed_from_) return out_.on_too_short();
  advance();
}

void input_replay::on_taken() {
  is_wanted_ = true;
  advance();
}

void input_replay::advance() {
  constexpr std::size_t largest_piece = 64 << 10;
  if (!is_wanted_) return;
  if (next_ < kept_from_ + kept_.size() || has_ended_) {
    std::string piece =
        kept_.substr(std::min<std::uint64_t>(next_ - kept_from_, kept_.size()), largest_piece);
    next_ += piece.size();
    is_wanted_ = false;
    out_.give(std::move(piece));
  } else if (!std::exchange(is_reading_, true)) {
    out_.read_next();
  }
}

}  // namespace troupe::supervisor
