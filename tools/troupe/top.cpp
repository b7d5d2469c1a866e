// troupe top: the live view.
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "inspection/diagnose/diagnosis.hpp"
#include "inspection/diagnose/wording.hpp"
#include "tools/troupe/commands.hpp"
#include "tools/troupe/control_client.hpp"
#include "tools/troupe/output.hpp"
#include "tools/troupe/screen.hpp"
#include "tools/troupe/top_table.hpp"

namespace troupe::tool {
namespace {

using namespace std::chrono_literals;

constexpr auto refresh_period = 1000ms, first_period = 300ms;
constexpr inspection::requests::take_snapshot top_query{.at_hosts = true, .entries = 8};
constexpr int heading_rows = 2, least_name_width = 16, state_width = 11, least_activity_width = 16;

class top_view {
public:
  explicit top_view(job_address job) : job_(std::move(job)) {
    table_.update(fetch_snapshot(job_, top_query));
  }

  void run() {
    for (auto due = std::chrono::steady_clock::now() + first_period; !is_over_;) {
      draw();
      press(screen_.read_key(
          std::chrono::ceil<std::chrono::milliseconds>(due - std::chrono::steady_clock::now())));
      if (std::chrono::steady_clock::now() < due) continue;
      refresh();
      due = std::chrono::steady_clock::now() + refresh_period;
    }
  }

private:
  void refresh() try {
    table_.update(fetch_snapshot(job_, top_query));
    problem_.clear();
  } catch (const job_gone&) {
    throw;
  } catch (const std::runtime_error& silence) {
    problem_ = silence.what();
  }

  [[nodiscard]] int pane_rows() const {
    return screen_.height() < 12 ? 0 : std::min(screen_.height() / 4, 8) + 1;
  }
  [[nodiscard]] int tree_rows() const {
    return std::max(1, screen_.height() - heading_rows - pane_rows() - 1);
  }

  void press(int pressed) {
    if (is_typing_) return type(pressed);
    switch (pressed) {
      case 'q': is_over_ = true; break;
      case 'k':
      case key_up: --selected_; break;
      case 'j':
      case key_down: ++selected_; break;
      case page_up: selected_ -= tree_rows(); break;
      case page_down: selected_ += tree_rows(); break;
      case key_home: selected_ = 0; break;
      case key_end: selected_ = INT32_MAX; break;
      case key_left: table_.closed.insert(selected_key_); break;
      case key_right: table_.closed.erase(selected_key_); break;
      case key_enter:
        if (table_.closed.erase(selected_key_) == 0) table_.closed.insert(selected_key_);
        break;
      case 's': sort_by_next(); break;
      case 'w': shows_why_ = !shows_why_; break;
      case '/': is_typing_ = true; [[fallthrough]];
      case key_escape: table_.filter.clear(); break;
      default: break;
    }
  }

  void type(int pressed) {
    std::string& filter = table_.filter;
    if (pressed == key_escape) filter.clear();
    if (pressed == key_erase && !filter.empty()) filter.pop_back();
    if (pressed >= ' ') filter += static_cast<char>(pressed);
    is_typing_ = pressed != key_escape && pressed != key_enter;
  }

  void sort_by_next() {
    const column*& order = table_.sorted_by;
    order = order == nullptr ? &columns().front() : order == &columns().back() ? nullptr : order + 1;
  }

  void draw() {
    const std::vector<tree_row> rows = table_.rows();
    selected_ = std::clamp<int>(selected_, 0, std::max<int>(0, std::ssize(rows) - 1));
    first_shown_ = std::clamp(std::min<int>(first_shown_, std::ssize(rows) - tree_rows()),
                              std::max(0, selected_ - tree_rows() + 1), selected_);
    selected_key_ = rows.empty() ? "" : top_table::key_of(*rows[selected_].item);
    name_width_ = std::clamp(screen_.width() / 4 - 2, least_name_width, 2 * least_name_width);
    screen_.clear();
    draw_heading();
    for (int row = 0; row < tree_rows() && first_shown_ + row < std::ssize(rows); ++row)
      draw_row(heading_rows + row, rows[first_shown_ + row], first_shown_ + row == selected_);
    if (pane_rows() > 0) draw_pane(heading_rows + tree_rows());
    draw_keys();
    screen_.show();
  }

  void draw_heading() {
    const inspection::snapshot& found = table_.latest();
    const std::string title =
        fmt::format("job {}  up {}  {}", job_.number, inspection::span_of(found.time), found.past.command());
    screen_.put(0, 0, screen_.width(), problem_.empty() ? title : problem_,
                problem_.empty() ? tone::plain : tone::bad);
    draw_cells(1, "NAME", "STATE", "CALL", tone::plain, true, [&](const column& each) {
      return &each == table_.sorted_by
                 ? fmt::format("{}▼", std::string_view(each.title).substr(0, each.width - 2))
                 : each.title;
    });
  }

  void draw_row(int row, const tree_row& line, bool is_selected) {
    const node& one = *line.item;
    const auto waited = one.seconds_waited();
    const std::string activity = one.probed == nullptr
                                     ? details_of(one)
                                     : one.call() + (waited ? " " + inspection::span_of(*waited) : "");
    draw_cells(row, line.branches + one.name + (one.kind == "closed" ? " [+]" : ""), one.state, activity,
               tone_of(one.state), is_selected, [&](const column& each) {
                 const auto value = table_.value(one, each);
                 return value ? each.spell(*value) : "";
               });
  }

  /// Columns that do not fit are left out. A row without figures has the rest of the line for its text.
  template <class Cell>
  void draw_cells(int row, const std::string& name, const std::string& state, const std::string& activity,
                  tone shade, bool inverted, Cell cell) {
    const int activity_start = name_width_ + state_width;
    int room = screen_.width() - activity_start - least_activity_width, figures_width = 0;
    std::string figures;
    for (const column& each : columns()) {
      if ((room -= each.width) < 0) break;
      figures += fmt::format("{:>{}}", cell(each), each.width);
      figures_width += each.width;
    }
    const bool has_figures = figures.find_first_not_of(' ') != std::string::npos;
    screen_.put(row, 0, screen_.width(), "", tone::plain, inverted);
    screen_.put(row, 0, name_width_ - 1, name, tone::plain, inverted);
    const int state_cells = std::max<int>(state_width, std::ssize(state) + 1);
    screen_.put(row, name_width_, state_cells, state, shade, inverted);
    screen_.put(row, name_width_ + state_cells, screen_.width(), activity,
                has_figures ? tone::plain : tone::faint, inverted);
    if (has_figures)
      screen_.put(row, screen_.width() - figures_width, figures_width, figures, tone::plain, inverted);
  }

  void draw_pane(int row) {
    std::vector<std::pair<std::string, tone>> lines;
    if (shows_why_) {
      for (std::string& line : inspection::diagnose(table_.latest()).lines())
        lines.emplace_back(std::move(line), tone::plain);
    } else {
      const auto& entries = table_.latest().latest_entries;
      for (auto one = entries.end() - std::min<int>(std::ssize(entries), pane_rows() - 1);
           one != entries.end(); ++one)
        lines.emplace_back(fmt::format("{:>9.3f} s  {}", one->time, one->text()), tone_of(*one));
    }
    screen_.put(row, 0, screen_.width(), shows_why_ ? "WHY" : "EVENTS", tone::plain, true);
    for (int index = 0; index < std::min<int>(std::ssize(lines), pane_rows() - 1); ++index)
      screen_.put(row + 1 + index, 0, screen_.width(), lines[index].first, lines[index].second);
  }

  void draw_keys() {
    const std::string keys =
        fmt::format("q quit  ↑↓ move  ←→ close/open  s sort ({})  / filter{}  w {}",
                    table_.sorted_by != nullptr ? table_.sorted_by->title : "rank",
                    table_.filter.empty() ? "" : " (" + table_.filter + ")", shows_why_ ? "events" : "why");
    screen_.put(screen_.height() - 1, 0, screen_.width(),
                is_typing_ ? "filter: " + table_.filter + "_" : keys, is_typing_ ? tone::plain : tone::faint);
  }

  job_address job_;
  top_table table_;
  screen screen_;
  std::string problem_, selected_key_;
  int selected_ = 0, first_shown_ = 0, name_width_ = 0;
  bool is_typing_ = false, shows_why_ = false, is_over_ = false;
};

void print_sample(const job_address& job) {
  top_table table;
  table.update(fetch_snapshot(job, top_query));
  std::this_thread::sleep_for(first_period);
  table.update(fetch_snapshot(job, top_query));
  json ranks = json::array();
  for (const auto& [item, branches] : rows_of(table.whole())) {
    if (item->kind != "rank") continue;
    json fields = json_of(*item);
    fields.erase("children");
    for (const column& each : columns()) {
      if (const auto value = table.value(*item, each)) fields[each.field] = *value;
    }
    ranks.push_back(std::move(fields));
  }
  print_json(ranks);
}

}  // namespace

void run_top(const invocation& given) {
  const job_address job = choose_job(given.operand);
  if (given.json) return print_sample(job);
#ifdef TROUPE_WITH_NCURSES
  try {
    top_view(job).run();
  } catch (const job_gone&) {
    fmt::print("Job {} has ended.\n", job.number);
  }
#else
  throw std::runtime_error("this Troupe was built without ncurses, so top works only with --json");
#endif
}

}  // namespace troupe::tool
