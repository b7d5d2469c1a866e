// What each command does.
#pragma once

#include "tools/troupe/command_line.hpp"

namespace troupe::tool {

void print_jobs(const invocation& given);
void print_tree(const invocation& given);
void run_top(const invocation& given);
void print_why(const invocation& given);
void print_events(const invocation& given);
void print_report(const invocation& given);
void run_kill(const invocation& given);
void run_checkpoint(const invocation& given);
void run_attach(const invocation& given);
void run_stop(const invocation& given);
void run_host(const invocation& given);
void run_exec(const invocation& given);
void print_info(const invocation& given);

}  // namespace troupe::tool
