// The report's picture of each process's life.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "inspection/diagnose/wording.hpp"
#include "tools/troupe/report.hpp"

namespace troupe::tool {
namespace {

using namespace inspection;

constexpr int picture_width = 1000, names_width = 190, right_margin = 20, axis_height = 24, lane_height = 22;
/// With more processes than this, those to which nothing happened share lanes.
constexpr std::size_t most_lanes_apart = 48;

// Each mark is on a different side of the origin, since a recovery brings all four within milliseconds.
constexpr std::string_view death_mark = R"(<path class="death" d="M-5-5L5 5M-5 5L5-5"/>)",
                           revocation_mark = R"(<path class="revocation" d="M0-11L5-3H-5Z"/>)",
                           shrink_mark = R"(<path class="shrink" d="M0 1L5 6L0 11L-5 6Z"/>)",
                           restart_mark = R"(<path class="restart" d="M6-6L15 0L6 6Z"/>)";

std::string_view mark_of(const entry& one) {
  if (one.is<entry_kind::revoked>()) return revocation_mark;
  if (one.is<entry_kind::shrunk>()) return shrink_mark;
  return one.is<entry_kind::replaced, entry_kind::restarted>() ? restart_mark : "";
}

struct lane {
  std::string name;
  /// Processes follow each other in a lane if a rank was replaced, and overlap if they share it.
  std::vector<label> processes;
};

class painter {
public:
  explicit painter(const snapshot& found) : past_(found.past), span_(std::max(found.time, 1e-3)) {
    for (const entry& one : found.latest_entries) {
      if (!mark_of(one).empty()) marks_[one.about.who].push_back(&one);
    }
  }

  [[nodiscard]] std::string paint() const {
    const std::vector<lane> lanes = assign_lanes();
    const std::size_t bottom = axis_height + lanes.size() * lane_height;
    std::string body = axis(bottom);
    for (std::size_t index = 0; index < lanes.size(); ++index) {
      body += fmt::format("<g transform=\"translate(0 {})\"><text y=\"4\">{}</text>\n{}</g>\n",
                          axis_height + index * lane_height + lane_height / 2, html_text(lanes[index].name),
                          contents_of(lanes[index]));
    }
    return fmt::format(
        "<svg id=\"timeline\" role=\"img\" aria-label=\"Each process's life\" viewBox=\"0 0 {} "
        "{}\">\n{}{}</svg>",
        picture_width, bottom + 2 * lane_height, body, legend(bottom + lane_height));
  }

private:
  [[nodiscard]] double x_of(double time) const {
    return names_width + time / span_ * (picture_width - names_width - right_margin);
  }

  [[nodiscard]] std::vector<lane> assign_lanes() const {
    std::size_t count = 0;
    std::map<std::int32_t, std::vector<label>> stand_ins;
    past_.for_each_process([&](label who, const process_history& history) {
      if (history.place) stand_ins[*history.place].push_back(who);
      if (!history.place) ++count;
    });
    std::vector<lane> lanes;
    std::map<std::pair<bool, stage>, std::vector<label>> uneventful;
    past_.for_each_process([&](label who, const process_history& history) {
      if (history.place) return;
      if (count > most_lanes_apart && history.reached != stage::failed && !marks_.contains(who))
        return uneventful[{who.world > 1, history.reached}].push_back(who);
      auto& own = lanes.emplace_back(lane{name_of(who), {who}}).processes;
      if (who.world == 1) std::ranges::copy(stand_ins[who.rank], std::back_inserter(own));
    });
    for (auto& [kind, some] : uneventful)
      lanes.push_back(
          {counted(std::ssize(some), kind.first ? "other spawned rank" : "other rank"), std::move(some)});
    return lanes;
  }

  [[nodiscard]] std::string bar(double from, double to, std::string_view kind) const {
    return fmt::format(R"(<rect class="{}" x="{:.1f}" y="-5" width="{:.1f}" height="10"/>)", kind, x_of(from),
                       std::max(x_of(to) - x_of(from), 1.0));
  }
  [[nodiscard]] std::string mark(double time, std::string_view shape, std::string_view title) const {
    return fmt::format("<g transform=\"translate({:.1f})\"><title>{} at {:.3f} s</title>{}</g>\n", x_of(time),
                       html_text(title), time, shape);
  }

  [[nodiscard]] std::string contents_of(const lane& one) const {
    std::string bars, marks;
    for (const label who : one.processes) {
      const process_history& history = *past_.find(who);
      const double end = history.is_alive() ? span_ : history.reached_at;
      const std::string name = name_of(who, past_.hosts[history.host].name);
      // A replacement's bar starts when it takes the rank's place, so that the two never overlap.
      const double start = history.place ? history.placed_at : past_.find_world(who.world)->started_at;
      const double active = std::max(start, history.initialized_at.value_or(end));
      bars += fmt::format("<g><title>{}</title>{}{}</g>\n", html_text(name), bar(start, active, "idle"),
                          history.initialized_at ? bar(active, end, "life") : "");
      if (history.reached == stage::failed) marks += mark(end, death_mark, name + " " + history.cause);
      if (const auto own = marks_.find(who); own != marks_.end()) {
        for (const entry* each : own->second) marks += mark(each->time, mark_of(*each), each->text());
      }
    }
    return bars + marks;
  }

  [[nodiscard]] std::string axis(std::size_t bottom) const {
    constexpr int most_ticks = 10;
    double step = std::pow(10, std::floor(std::log10(span_ / most_ticks)));
    for (const double factor : {2.0, 2.5, 2.0}) step *= span_ / step > most_ticks ? factor : 1;
    std::string ticks;
    for (int tick = 0; tick <= most_ticks && tick * step <= span_; ++tick) {
      ticks += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                           R"(<text class="faint" x="{0:.1f}" y="14" text-anchor="middle">{3:g} s</text>)",
                           x_of(tick * step), axis_height - 4, bottom, tick * step);
    }
    return ticks + '\n';
  }

  static std::string legend(std::size_t y) {
    constexpr int spacing = 135;
    std::string keys;
    int x = names_width;
    for (const auto& [shape, meaning] : std::initializer_list<std::pair<std::string_view, const char*>>{
             {R"(<rect class="idle" x="-7" y="-5" width="14" height="10"/>)", "before MPI_Init"},
             {R"(<rect class="life" x="-7" y="-5" width="14" height="10"/>)", "alive"},
             {death_mark, "death"},
             {revocation_mark, "revocation"},
             {shrink_mark, "shrink"},
             {restart_mark, "restart"}}) {
      keys +=
          fmt::format(R"|(<g transform="translate({} {})">{}<text class="faint" x="19" y="4">{}</text></g>)|",
                      std::exchange(x, x + spacing), y, shape, meaning);
    }
    return keys;
  }

  const job_history& past_;
  double span_;
  std::map<label, std::vector<const entry*>> marks_;
};

}  // namespace

std::string timeline_of(const snapshot& found) { return painter(found).paint(); }

}  // namespace troupe::tool
