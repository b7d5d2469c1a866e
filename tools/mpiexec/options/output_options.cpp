#include "tools/mpiexec/options/output_options.hpp"

#include <fmt/core.h>

namespace troupe::mpiexec {
namespace {

/// The path as a pattern that stands for itself.
std::string literally(const std::string& path) {
  if (path.empty()) refuse(path, "a path");
  std::string pattern;
  for (const char letter : path) pattern.append(letter == '%' ? 2 : 1, letter);
  return pattern;
}

void write_to_files(draft& to, const std::string& output, const std::string& errors) {
  to.job.output.output_file = output;
  to.job.output.error_file = errors;
  to.job.output.copies_files = true;
}

void direct(draft& to, const std::string& word) {
  const auto [key, value] = key_and_value(word);
  const std::string flag = os::lower_case(word);
  if (is_among(key, "dir directory")) {
    write_to_directory(to, value);
  } else if (is_among(key, "file filename")) {
    write_to_files(to, literally(value) + ".%w.%R.out", literally(value) + ".%w.%R.err");
  } else if (flag == "tag") {
    tag_output(to);
  } else if (flag == "rank") {
    to.job.output.prefix = "[%r]<%s>: ";
  } else if (flag == "timestamp") {
    to.has_timestamps = true;
  } else if (is_among(flag, "merge-stderr-to-stdout merge")) {
    to.job.settings.streams.merges_errors = true;
  } else if (is_among(flag, "copy nocopy")) {
    to.job.output.copies_files = flag == "copy";
  } else {
    refuse(word, "one of tag, rank, timestamp, merge-stderr-to-stdout, dir=PATH, file=PATH, copy, nocopy");
  }
}

}  // namespace

void choose_input_rank(draft& to, values given) {
  const auto rank = os::to_number(given[0], 0, protocol::max_world_size - 1);
  to.discards_input = os::lower_case(given[0]) == "none";
  if (!rank && !to.discards_input) refuse(given[0], "one rank, or none");
  to.job.settings.streams.input_rank = rank.value_or(0);
}

void tag_output(draft& to) { to.job.output.prefix = "[%w,%r]<%s>: "; }

std::string checked_pattern(const std::string& pattern) {
  if (pattern.empty()) refuse(pattern, "a pattern");
  supervisor::expand(pattern, {});
  return pattern;
}

void write_to_directory(draft& to, const std::string& path) {
  const std::string pattern = literally(path) + "/%w/rank.%R/%s";
  write_to_files(to, pattern, pattern);
  to.job.output.creates_all_files = true;
}

void direct_output(draft& to, values given) {
  const auto words = os::split(given[0], ",:");
  if (words.empty()) refuse(given[0], "like tag,timestamp");
  for (const std::string& word : words) direct(to, word);
}

void display(draft& to, values given) {
  for (const std::string& word : os::split(given[0], ",")) {
    *choose<bool*>(word, {{"map map-devel bindings bind", &to.job.report_bindings},
                          {"allocation alloc", &to.shows_hosts}}) = true;
  }
}

void complete_output(draft& to) {
  supervisor::output_format& format = to.job.output;
  if (to.has_timestamps) format.prefix = "[%d]" + (format.prefix.empty() ? "<%s>: " : format.prefix);
  format.creates_all_files &= format.output_file == format.error_file;
  if (to.job.settings.is_detached() && !(format.output_file + format.error_file).empty())
    throw std::invalid_argument(
        "the output of a detached job is in its directory: name no other files for it");
  if (to.is_quiet) to.ignored_settings.clear();
}

}  // namespace troupe::mpiexec
